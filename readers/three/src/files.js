// The sidecar and the files of its folder. Every error names its file.
import * as THREE from 'three';
import { HDRLoader } from 'three/addons/loaders/HDRLoader.js';
import { checkSidecar } from './sidecar-check.js';

const VERSION = 2;

async function naming(url, read, remedy = 'Export again') {
  try {
    return await read();
  } catch (cause) {
    const fault = cause.response ? `is missing (${cause.response.status}). Serve the sidecar and its folder beside the glTF` : `cannot be read (${cause.message}). ${remedy}`;
    throw new Error(`${url}: ${fault}.`, { cause });
  }
}

function checkSize(buffer, bytes) {
  if (buffer.byteLength !== bytes) throw new Error('its size does not fit the sidecar');
  return buffer;
}

/** A compressed grid keeps each byte of a probe together with the same byte of all the others. */
function interleaved(buffer, count) {
  const planes = new Uint8Array(buffer), bytes = new Uint8Array(planes.length);
  for (const [start, size] of [[0, 64], [64 * count, 32]]) {
    for (let plane = 0; plane < size; plane++) {
      for (let probe = 0; probe < count; probe++) bytes[start + probe * size + plane] = planes[start + plane * count + probe];
    }
  }
  return bytes.buffer;
}

export class ExportFiles {
  #loader;
  #read = new Map();
  #gl;

  /** `url` is the glTF's or the sidecar's. Files are fetched as the glTF's parser fetches its own. */
  constructor(url, { manager, requestHeader = {}, withCredentials = false }) {
    const [, stem, query = ''] = url.match(/^(.*?)(?:\.glb|\.gltf|\.footcandle\.json)?([?#].*)?$/i);
    this.sidecarUrl = `${stem}.footcandle.json${query}`;
    this.urlOf = (name) => `${stem}.footcandle/${encodeURIComponent(name)}${query}`;
    this.#loader = new THREE.FileLoader(manager).setResponseType('arraybuffer').setRequestHeader(requestHeader).setWithCredentials(withCredentials);
  }

  /** For a file that it lacks, a server such as Vite's sends its front page. */
  async #fetch(url) {
    const buffer = await this.#loader.loadAsync(url), isPage = /^\s*<(!doctype|html)/i.test(new TextDecoder().decode(buffer.slice(0, 64)));
    if (isPage) throw Object.assign(new Error(), { response: { status: 'the server sent a web page in its place' } });
    return buffer;
  }

  async readSidecar() {
    const url = this.sidecarUrl, remedy = 'Correct that, or export again';
    const sidecar = await naming(url, async () => JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(await this.#fetch(url))), remedy);
    if (sidecar?.version > VERSION) throw new Error(`${url}: is version ${sidecar.version}, and this reader reads ${VERSION}. Upgrade the reader.`);
    await naming(url, () => checkSidecar(sidecar), remedy);
    return (this.sidecar = sidecar);
  }

  #once(kind, name, decode) {
    const key = `${kind} ${name}`, url = this.urlOf(name);
    const read = async () => {
      const buffer = await this.#fetch(url);
      const unzipped = () => new Response(new Blob([buffer]).stream().pipeThrough(new DecompressionStream('gzip'))).arrayBuffer();
      return decode(name.endsWith('.gzip') ? await unzipped() : buffer);
    };
    if (!this.#read.has(key)) this.#read.set(key, naming(url, read));
    return this.#read.get(key);
  }

  /** A Uint16Array holds half floats. */
  table(name, Kind, length) {
    return this.#once('table', name, (buffer) => {
      const table = new Kind(checkSize(buffer, length * Kind.BYTES_PER_ELEMENT)), toFloat = Kind === Uint16Array ? THREE.DataUtils.fromHalfFloat : Number;
      if (!table.every((value) => Number.isFinite(toFloat(value)))) throw new Error('it holds values that are no numbers');
      return table;
    });
  }

  /** Sixteen floats of light for each probe, and sixteen half floats of fences. */
  grid(name, count) {
    return this.#once(`grid of ${count}`, name, (stored) => {
      checkSize(stored, 96 * count);
      const buffer = name.endsWith('.gzip') ? interleaved(stored, count) : stored;
      return { light: new Float32Array(buffer, 0, 16 * count), fences: new Uint16Array(buffer, 64 * count) };
    });
  }

  /** Top row first, and with no premultiplied alpha. */
  bitmap(name) {
    return this.#once('bitmap', name, (buffer) => createImageBitmap(new Blob([buffer]), { colorSpaceConversion: 'none', premultiplyAlpha: 'none' }));
  }

  /** Read through WebGL, because a 2D canvas loses the colour of whatever is transparent. */
  async bytes(name) {
    const bitmap = await this.bitmap(name), { width, height } = bitmap, data = new Uint8Array(4 * width * height);
    const gl = (this.#gl ??= new OffscreenCanvas(1, 1).getContext('webgl2')), texture = gl.createTexture(), target = gl.createFramebuffer();
    gl.bindTexture(gl.TEXTURE_2D, texture);
    gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA, gl.RGBA, gl.UNSIGNED_BYTE, bitmap);
    gl.bindFramebuffer(gl.FRAMEBUFFER, target);
    gl.framebufferTexture2D(gl.FRAMEBUFFER, gl.COLOR_ATTACHMENT0, gl.TEXTURE_2D, texture, 0);
    gl.readPixels(0, 0, width, height, gl.RGBA, gl.UNSIGNED_BYTE, data);
    gl.deleteFramebuffer(target);
    gl.deleteTexture(texture);
    return { data, width, height };
  }

  /** Light as RGBA floats, top row first. Each byte of a compact picture numbers a level, and every fifth level is listed. */
  async picture(name) {
    const listed = this.sidecar.levels?.[name];
    if (!listed) return this.#once('picture', name, (buffer) => new HDRLoader().setDataType(THREE.FloatType).parse(buffer));
    const level = (_, byte) => THREE.MathUtils.lerp(listed[Math.floor(byte / 5)], listed[Math.ceil(byte / 5)], (byte % 5) / 5);
    const levels = Float32Array.from({ length: 256 }, level), { data, width, height } = await this.bytes(name);
    const light = new Float32Array(data.length);
    for (let i = 0; i < data.length; i++) light[i] = levels[data[i]];
    return { data: light, width, height };
  }

  release() {
    this.#read.clear();
    this.#gl?.getExtension('WEBGL_lose_context')?.loseContext();
    this.#gl = undefined;
  }
}
