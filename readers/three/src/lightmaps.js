// Lightmaps and vertex light. Each term of the mix is a layer that the shader weighs, so a fade uploads no lightmap.
import * as THREE from 'three';
import { TERMS } from '../generated/constants.js';
import { filtered, halfScale, toHalves } from './tables.js';

const NO_DIRECTION = [128, 128, 128, 255];

function fillTexels(bytes, texel) {
  new Uint32Array(bytes.buffer, bytes.byteOffset, bytes.length / 4).fill(new Uint32Array(Uint8Array.from(texel).buffer)[0]);
}

export class Lightmaps {
  /** By the name of the active state's picture. Each has `light`, and `data` with the directions and then the masks. */
  #pages = new Map();
  #vertexLights = new Map();
  #scales = [];

  constructor(entries, mix, values) {
    Object.assign(this, { entries, mix, values, firstTerm: values.reserve(mix.terms.length) });
  }

  async read(files) {
    const { terms, states } = this.mix, ids = new Map(Object.entries(this.entries).map(([id, entry]) => [entry.picture, id]));
    const read = async ([name, id]) => {
      const entries = terms.map((term) => term.baked.lightmaps?.[id] ?? {});
      const names = [...entries.map((entry) => entry.direction), ...states.map((state) => state.baked?.lightmaps?.[id]?.shadow_mask)];
      const [pictures, data] = await Promise.all([
        Promise.all(entries.map(({ picture }) => picture && files.picture(picture))),
        Promise.all(names.map((own) => own && files.bytes(own))),
      ]);
      const { width, height } = pictures.find(Boolean) ?? (await files.picture(name));
      const odd = [...pictures, ...data].findIndex((own) => own && (own.width !== width || own.height !== height));
      if (odd >= 0) throw new Error(`${files.urlOf([...entries.map((entry) => entry.picture), ...names][odd])}: its size is not its lightmap's. Export again.`);
      return { name, pictures, data, width, height };
    };
    const pages = await Promise.all([...ids].map(read));
    this.#scales = terms.map((_, term) => halfScale(pages.flatMap(({ pictures }) => (pictures[term] ? [pictures[term].data] : []))));
    for (const page of pages) this.#pages.set(page.name, this.#upload(page));
  }

  #upload({ pictures, data, width, height }) {
    const size = 4 * width * height, halves = new Uint16Array(size * pictures.length), count = pictures.length;
    pictures.forEach((picture, term) => picture && toHalves(picture.data, this.#scales[term], halves, size * term));
    const hasDirection = data.slice(0, count).some(Boolean), hasMask = data.slice(count).some(Boolean);
    const page = { light: filtered(new THREE.DataArrayTexture(halves, width, height, count)), hasDirection, hasMask };
    if (!hasDirection && !hasMask) return page;
    const bytes = new Uint8Array(size * data.length);
    data.forEach((own, layer) => {
      if (own) bytes.set(own.data, size * layer);
      else fillTexels(bytes.subarray(size * layer, size * (layer + 1)), layer < count ? NO_DIRECTION : [255, 255, 255, 255]);
    });
    return { ...page, data: filtered(new THREE.DataArrayTexture(bytes, width, height, data.length)) };
  }

  /** Gives the geometry the attribute that the shader reads. Returns its `page` and `strength`, or `hasVertexLight`. */
  attach(material, geometry) {
    const entry = this.entries[material.userData.footcandle_id];
    const uvSet = material.userData.gltfExtensions?.MOZ_lightmap?.texCoord ?? entry?.uv_set ?? 1;
    // An optimiser may have dropped the UVs, and then the grids and the live lamps take over.
    const uvs = entry && (geometry.getAttribute('fcLightmapUv') ?? geometry.getAttribute(`uv${uvSet || ''}`));
    if (uvs) geometry.setAttribute('fcLightmapUv', uvs);
    if (uvs) return { page: this.#pages.get(entry.picture), strength: entry.strength ?? 1 };
    if (geometry.hasAttribute('_light') && !this.#vertexLights.has(geometry)) {
      const floats = (attribute) => attribute && Float32Array.from({ length: 4 * attribute.count }, (_, i) => attribute.getComponent(i >> 2, i & 3));
      const parts = this.mix.terms.map((term) => floats(geometry.getAttribute(term.baked.vertex_light?.toLowerCase())));
      geometry.setAttribute('fcLight', new THREE.BufferAttribute(this.mix.sum(parts, floats(geometry.getAttribute('_light'))), 4));
      this.#vertexLights.set(geometry, parts);
    }
    return { hasVertexLight: this.#vertexLights.has(geometry) };
  }

  remix(mix) {
    const entries = mix.terms.map((term, number) => [...mix.gain(term).map((gain) => gain * this.#scales[number]), number]);
    const used = entries.filter(([red, green, blue]) => red + green + blue > 0);
    this.values.set(TERMS, [used.length, mix.terms.length + mix.states.indexOf(mix.heaviest)]);
    this.values.set(this.firstTerm, used.flat());
    for (const [{ attributes }, parts] of this.#vertexLights) {
      mix.sum(parts, attributes.fcLight.array);
      attributes.fcLight.needsUpdate = true;
    }
  }

  dispose() {
    for (const { light, data } of this.#pages.values()) [light, data].forEach((texture) => texture?.dispose());
  }
}
