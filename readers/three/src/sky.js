// The background, and the fog in front of it.
import * as THREE from 'three';
import { EVEN_FOG, FOG_COLOR, FOG_VOLUMES, FOG_VOLUME_SIZE, HEIGHT_FOG, SKIES } from '../generated/constants.js';
import { resized } from './panoramas.js';
import { filtered, halfScale, matrixOf, rowsOf, toHalves } from './tables.js';

const PLAIN = { data: new Float32Array(4).fill(1), width: 1, height: 1 };
const FOG_ALBEDO = [0.9, 0.9, 0.9];

export class Sky {
  /** By state: its `texture`, and what multiplies that. */
  #backgrounds = new Map();

  constructor(values) {
    this.values = values;
  }

  async read(files, mix) {
    const read = async (state) => {
      const { world, settings } = state, isPlain = settings.background === 'color';
      const picture = world && !isPlain ? await files.picture(world.background ?? world.lighting) : PLAIN, scale = picture === PLAIN ? 1 : halfScale([picture.data]);
      const texture = filtered(new THREE.DataTexture(toHalves(picture.data, scale), picture.width, picture.height));
      const tint = isPlain ? (settings.background_color ?? [0.05, 0.05, 0.05]) : (settings.world_color ?? [0, 0, 0]);
      this.#backgrounds.set(state, { texture: Object.assign(texture, { wrapS: THREE.RepeatWrapping }), tint: tint.map((value) => value * scale) });
    };
    await Promise.all(mix.states.map(read));
  }

  /** A fade shows the two heaviest states' backgrounds. */
  remix(mix) {
    const [first, second] = mix.states.toSorted((a, b) => b.weight - a.weight), { settings } = first, total = first.weight + (second?.weight ?? 0);
    const blur = settings.background === 'blurred' ? (settings.background_blur ?? 0.3) : 0;
    this.textures = [first, second ?? first].map((state, number) => {
      const { texture, tint } = this.#backgrounds.get(state), share = number && !second ? 0 : state.weight / total;
      this.values.set(SKIES + 4 * number, [...rowsOf(matrixOf(state.world?.rotation).transpose()), ...tint.map((value) => value * share), blur]);
      return texture;
    });
    this.isShown = settings.background !== 'hidden' && !settings.transparent_film;
  }

  dispose() {
    for (const { texture } of this.#backgrounds.values()) texture.dispose();
  }
}

/** The world as three.js takes it for `scene.environment`, turned as it stands in the scene. */
export async function environmentOf(files, { world, settings }) {
  const [width, height] = [128, 64], tint = settings.indirect === 'off' ? [0, 0, 0] : (settings.world_color ?? [0, 0, 0]);
  const source = resized(world ? await files.picture(world.lighting) : PLAIN, width, height), data = new Float32Array(4 * width * height).fill(1);
  const fromScene = matrixOf(world?.rotation).transpose(), direction = new THREE.Vector3();
  for (let i = 0; i < width * height; i++) {
    const polar = Math.PI * (1 - (Math.floor(i / width) + 0.5) / height), turn = 2 * Math.PI * (((i % width) + 0.5) / width - 0.5);
    const { x, y, z } = direction.set(Math.sin(polar) * Math.cos(turn), Math.cos(polar), Math.sin(polar) * Math.sin(turn)).applyMatrix4(fromScene);
    const column = Math.floor((0.5 + Math.atan2(z, x) / (2 * Math.PI)) * width) % width;
    const row = Math.min(Math.floor((Math.acos(THREE.MathUtils.clamp(y, -1, 1)) / Math.PI) * height), height - 1);
    tint.forEach((value, channel) => (data[4 * i + channel] = value * source.data[4 * (row * width + column) + channel]));
  }
  return Object.assign(filtered(new THREE.DataTexture(toHalves(data), width, height)), { mapping: THREE.EquirectangularReflectionMapping });
}

export class Fog {
  constructor(entries, mix, values) {
    this.volumes = Object.values(entries);
    this.isUsed = this.volumes.length > 0 || mix.states.some(({ settings }) => settings.fog_density_per_m || settings.height_fog_density_per_m);
    Object.assign(this, { values, first: values.reserve(FOG_VOLUME_SIZE * this.volumes.length) });
  }

  remix(mix) {
    const { values, first, volumes } = this, { settings } = mix.heaviest;
    const entries = ({ matrix, options: { fog_shape = 'box', density_per_m = 0.5, color = FOG_ALBEDO, softness = 0.3 } = {} }) =>
      [...rowsOf(matrixOf(matrix).invert()), ...color, density_per_m, fog_shape === 'box', softness, 0, 0];
    values.set(FOG_VOLUMES, [first, volumes.length]);
    values.set(first, volumes.flatMap(entries));
    values.set(EVEN_FOG, [settings.fog_density_per_m ?? 0, settings.fog_start_m ?? 0, settings.fog_end_m ?? 1000, settings.fog_anisotropy ?? 0.3]);
    values.set(HEIGHT_FOG, [settings.height_fog_density_per_m ?? 0, settings.height_fog_base_m ?? 0, settings.height_fog_falloff_m ?? 3]);
    values.set(FOG_COLOR, settings.fog_color ?? FOG_ALBEDO);
  }
}
