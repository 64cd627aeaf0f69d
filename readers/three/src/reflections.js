// The world's light and the reflection probes, as the layers of one texture.
import * as THREE from 'three';
import { PANORAMAS, PLAIN_WORLD, PROBE_SIZE } from '../generated/constants.js';
import { blurredLayer } from './panoramas.js';
import { filtered, halfScale, matrixOf, rowsOf, toHalves } from './tables.js';

// WebGL and WebGPU promise 256 layers, and the world takes one.
const MAX_PROBES = 255;
// With more probes than this, all are held at half the size.
const MAX_SHARP_PROBES = 8;

const rankOf = (probe) => [Number(!!probe.automatic), -(probe.options?.priority ?? 0)];

function probeEntries({ shape, falloff = 0.2, reach_out_m = 0, matrix, position, options = {}, parallax, ambient }, endsRank) {
  return [
    ...[shape === 'box', falloff, reach_out_m, endsRank],
    ...rowsOf(matrixOf(matrix).invert()),
    ...[...position, options.strength ?? 1],
    ...[parallax ? 1 + (parallax[0] !== 'box') : 0, !!ambient, 0, 0],
    ...rowsOf(matrixOf(parallax?.[1]).invert()),
  ];
}

export class Reflections {
  /** For the world and then each probe: its `parts`, one for each term of the mix, and their `sum`. */
  #layers = [];

  constructor(entries, values) {
    const probes = Object.entries(entries).filter(([, entry]) => entry.picture && entry.shape !== 'plane').map(([id, entry]) => ({ ...entry, id }));
    probes.sort((a, b) => rankOf(a)[0] - rankOf(b)[0] || rankOf(a)[1] - rankOf(b)[1]);
    if (probes.length > MAX_PROBES) console.warn(`Footcandle draws ${MAX_PROBES} of the export's ${probes.length} reflection probes.`);
    this.probes = probes.slice(0, MAX_PROBES);
    this.areAutomatic = this.probes.every((probe) => probe.automatic);
    Object.assign(this, { values, first: values.reserve(PROBE_SIZE * this.probes.length) });
  }

  async read(files, mix) {
    const { probes, values, first } = this, picture = (name) => name && files.picture(name);
    const ends = (number) => String(rankOf(probes[number])) !== String(probes[number + 1] && rankOf(probes[number + 1]));
    values.set(first, probes.flatMap((probe, number) => probeEntries(probe, ends(number))));
    const readProbe = ({ picture: whole, surfaces, ambient } = {}) => Promise.all([surfaces?.[0] ?? whole, surfaces?.[1], ambient].map(picture));
    const [worlds, seen] = await Promise.all([
      Promise.all(mix.terms.map(({ state, group }) => group === undefined && picture(state.world?.lighting))),
      Promise.all(probes.map(({ id }) => Promise.all(mix.terms.map((term) => readProbe(term.baked.probes?.[id]))))),
    ]);
    this.hasWorldPicture = worlds.some(Boolean);
    const isFine = [...worlds, ...seen.flat(2)].some((own) => own?.height > 64);
    this.side = isFine && probes.length <= MAX_SHARP_PROBES ? 256 : 128;
    const size = 6 * this.side ** 2;
    this.#layers = [mix.terms.map((term, number) => this.#worldLayer(term, worlds[number])), ...seen.map((terms) => terms.map((own) => this.#probeLayer(...own)))]
      .map((parts) => ({ parts, sum: parts.find(Boolean)?.slice() ?? new Float32Array(size) }));
    this.texture = filtered(new THREE.DataArrayTexture(new Uint16Array(size * this.#layers.length), 1.5 * this.side, this.side, this.#layers.length));
  }

  #worldLayer({ state: { world, settings }, group }, picture) {
    if (group !== undefined || settings.indirect === 'off') return null;
    const tint = [...(settings.world_color ?? [0, 0, 0]), 0];
    const layer = picture ? blurredLayer(picture, this.side, { fromScene: matrixOf(world.rotation).transpose() }) : new Float32Array(6 * this.side ** 2).fill(1);
    for (let i = 0; i < layer.length; i++) layer[i] *= tint[i & 3];
    return layer;
  }

  /** Alpha is how much of the world shows, which parallax must not move. */
  #probeLayer(colors, openings, ambient) {
    const withAlpha = (picture, alphas) => {
      const data = picture.data.slice();
      for (let i = 0; i < data.length; i += 4) data[i + 3] = Math.min(alphas?.data[i] ?? 0, 1);
      return { ...picture, data };
    };
    return colors && blurredLayer(withAlpha(colors, openings), this.side, { ambient: ambient && withAlpha(ambient) });
  }

  /** The number of the first of these probes that there is, or -1. */
  numberOf(ids) {
    return [ids].flat().map((id) => this.probes.findIndex((probe) => probe.id === id)).find((number) => number >= 0) ?? -1;
  }

  remix(mix) {
    const sums = this.#layers.map(({ parts, sum }) => mix.sum(parts, sum)), scale = halfScale(sums);
    sums.forEach((sum, layer) => toHalves(sum, scale, this.texture.image.data, layer * sum.length));
    this.values.set(PANORAMAS, [this.side, scale]);
    this.values.set(PLAIN_WORLD, sums[0].subarray(0, 3));
    this.texture.needsUpdate = true;
  }

  dispose() {
    this.texture?.dispose();
  }
}
