// Blurs a panorama for each roughness, into one layer of shading/panoramas.glsl.
// Each sample of a lobe reads a map that is as coarse as its share of that lobe (Krivanek and Colbert 2008).
import * as THREE from 'three';
import { BLUR_POWER, BLUR_PX, LAST_BLUR } from '../generated/constants.js';

const SAMPLES = [1, 16, 48, 96, 128, 128];
const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));

/** Adds `weight` of a picture's colour at (u, v), each from 0 to 1, to `into` at `start`. */
function addTexel({ data, width, height }, u, v, weight, into, start) {
  const x = Math.min(Math.max(u * width - 0.5, 0), width - 1), y = Math.min(Math.max(v * height - 0.5, 0), height - 1);
  const left = Math.floor(x), top = Math.floor(y), across = x - left, down = y - top;
  const first = 4 * (top * width + left), right = across > 0 ? 4 : 0, below = down > 0 ? 4 * width : 0;
  for (let i = first; i < first + 4; i++) {
    const upper = data[i] + (data[i + right] - data[i]) * across, lower = data[i + below] + (data[i + below + right] - data[i + below]) * across;
    into[start + i - first] += weight * (upper + (lower - upper) * down);
  }
}

function blank(width, height) {
  return { data: new Float32Array(4 * width * height), width, height };
}

/** Averages where it shrinks, so that no small bright spot is lost. */
export function resized(picture, width, height) {
  const halve = picture.width > 2 * width || picture.height > 2 * height;
  const result = halve ? blank(Math.max(picture.width >> 1, width), Math.max(picture.height >> 1, height)) : blank(width, height);
  for (let y = 0, at = 0; y < result.height; y++) {
    for (let x = 0; x < result.width; x++, at += 4) addTexel(picture, (x + 0.5) / result.width, (y + 0.5) / result.height, 1, result.data, at);
  }
  return halve ? resized(result, width, height) : result;
}

/** Calls `visit` with the direction of each texel of an octahedral map. With `toRim`, its outer texels lie on the rim. */
function forDirections(side, toRim, visit) {
  const direction = new THREE.Vector3(), place = (i) => (toRim ? (2 * i) / (side - 1) : (2 * i + 1) / side) - 1;
  for (let row = 0; row < side; row++) {
    for (let column = 0; column < side; column++) {
      const u = place(column), v = place(row), up = 1 - Math.abs(u) - Math.abs(v), fold = Math.max(-up, 0);
      visit(direction.set(u - Math.sign(u) * fold, up, v - Math.sign(v) * fold).normalize(), column, row);
    }
  }
}

function addFromPanorama(picture, { x, y, z }, into, start) {
  addTexel(picture, 0.5 + Math.atan2(z, x) / (2 * Math.PI), Math.acos(Math.min(Math.max(y, -1), 1)) / Math.PI, 1, into, start);
}

/** Octahedral maps of halving size. */
function pyramid(picture, side, fromScene) {
  const maps = [blank(side, side)];
  forDirections(side, false, (direction, x, y) => addFromPanorama(picture, direction.applyMatrix4(fromScene), maps[0].data, 4 * (y * side + x)));
  for (let half = side / 2; half >= 4; half /= 2) maps.push(resized(maps.at(-1), half, half));
  return maps;
}

/** What a GGX lobe reflects head-on (Karis 2013), or a cosine for the last: directions about +Z, with weights and maps. */
function lobeSamples(blur, maps) {
  const count = SAMPLES[blur], alpha2 = (blur / LAST_BLUR) ** (4 * BLUR_POWER);
  const samples = Array.from({ length: count }, (_, i) => {
    const share = (i + 0.5) / count, halfCosine2 = (1 - share) / (1 + (alpha2 - 1) * share), isCosine = blur === LAST_BLUR;
    const z = isCosine ? Math.sqrt(1 - share) : 2 * halfCosine2 - 1, radius = Math.sqrt(1 - z * z);
    const density = isCosine ? z / Math.PI : alpha2 / (4 * Math.PI * (1 + halfCosine2 * (alpha2 - 1)) ** 2);
    const coarseness = Math.round(Math.log2(maps[0].width / Math.sqrt(4 * Math.PI * density * count)));
    const map = maps[Math.min(Math.max(coarseness, 0), maps.length - 1)];
    return { x: radius * Math.cos(GOLDEN_ANGLE * i), y: radius * Math.sin(GOLDEN_ANGLE * i), z, weight: isCosine ? 1 : z, map };
  }).filter(({ z }) => z > 0);
  const total = samples.reduce((sum, { weight }) => sum + weight, 0);
  return samples.map((sample) => ({ ...sample, weight: sample.weight / total }));
}

function addLobe(samples, normal, into, start) {
  const flat = Math.hypot(normal.x, normal.z), ax = flat ? normal.z / flat : 1, az = flat ? -normal.x / flat : 0;
  const bx = normal.y * az, by = normal.z * ax - normal.x * az, bz = -normal.y * ax;
  for (const sample of samples) {
    const x = ax * sample.x + bx * sample.y + normal.x * sample.z, y = by * sample.y + normal.y * sample.z, z = az * sample.x + bz * sample.y + normal.z * sample.z;
    const scale = 0.5 / (Math.abs(x) + Math.abs(y) + Math.abs(z)), fold = Math.max(-y, 0);
    addTexel(sample.map, 0.5 + scale * (x + (x < 0 ? -fold : fold)), 0.5 + scale * (z + (z < 0 ? -fold : fold)), sample.weight, into, start);
  }
}

/** `side` tall, and half as wide again. `ambient` is another panorama, for the last map. */
export function blurredLayer(panorama, side, { fromScene = new THREE.Matrix4(), ambient } = {}) {
  const fitted = (picture) => (picture.height > side ? resized(picture, 2 * side, side) : picture);
  const width = 1.5 * side, { data } = blank(width, side), picture = fitted(panorama), maps = pyramid(picture, side, fromScene);
  forDirections(side, true, (direction, x, y) => addFromPanorama(picture, direction.applyMatrix4(fromScene), data, 4 * (y * width + x)));
  for (let blur = 1; blur <= LAST_BLUR; blur++) {
    const [left, top, size] = blur === 1 ? [side, 0, side / 2] : [side + BLUR_PX * (blur % 2), side / 2 + BLUR_PX * ((blur >> 1) - 1), BLUR_PX];
    const samples = lobeSamples(blur, blur === LAST_BLUR && ambient ? pyramid(fitted(ambient), side, fromScene) : maps);
    forDirections(size, true, (normal, x, y) => addLobe(samples, normal, data, 4 * ((top + y) * width + left + x)));
  }
  return data;
}
