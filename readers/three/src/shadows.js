// Live shadows, which are three.js's own maps. They are drawn again only where something that casts has changed.
import * as THREE from 'three';
import { scissorAround, worldBox } from './bounds.js';

// shading/direct.glsl has room for this many.
const MAX_SHADOWS = 16;
const WIDEST_SHADOW_RAD = THREE.MathUtils.degToRad(80);

const differ = (a, b) => a?.length !== b.length || b.some((value, i) => value !== a[i]);

/** All about an object that its shadow depends on. */
function describe(object, numbers = []) {
  const { geometry, material } = object;
  numbers.push(object.id, object.layers.mask, object.castShadow, ...object.matrixWorld.elements);
  if (!geometry) return numbers;
  const position = geometry.attributes.position, { start, count } = geometry.drawRange;
  numbers.push(geometry.id, (position?.data ?? position)?.version, geometry.index?.version, start, count, object.count, object.instanceMatrix?.version);
  numbers.push(material.id, material.version, material.visible, ...(object.morphTargetInfluences ?? []));
  for (const bone of object.skeleton?.bones ?? []) numbers.push(...bone.matrixWorld.elements);
  // What its shaders do cannot be known, and NaN equals nothing.
  if (object.isBatchedMesh || object.morphTexture || object.customDepthMaterial || material.positionNode) numbers.push(NaN);
  return numbers;
}

function isFlat({ geometry, skeleton }) {
  const sides = geometry.boundingBox.getSize(new THREE.Vector3()).toArray();
  return !skeleton && Math.min(...sides) <= 1e-4 * Math.max(...sides);
}

/** Has WebGLRenderer draw only the part of a shadow map that those boxes cover. A null stands for all of it. */
function redrawOnly({ shadow, isPointLight }, boxes) {
  const { map, camera } = shadow;
  // Older releases lay a point's six faces out in one picture, and variance maps are blurred as a whole.
  if (!map?.isWebGLRenderTarget || (isPointLight && !map.isWebGLCubeRenderTarget)) return;
  const get = () => scissorAround(shadow.mapPass || shadow.autoUpdate ? [null] : boxes, camera, map, 2);
  // It is read as each face is drawn, when the camera faces that way.
  Object.defineProperty(map, 'scissor', { get, configurable: true }).scissorTest = true;
}

export class Shadows {
  /** By each mesh that casts or takes shadows: what `describe` and `worldBox` last gave. */
  #meshes = new Map();
  /** It only ever grows, and by steps, so that the edges of the shadows keep still. */
  #shaded = new THREE.Box3();
  /** What strays further from the export than this must not blur all its shadows. */
  #reach;
  #known = new Map();
  #sized = new Set();

  /** `count` is how many textures the shaders have left. `bounds` is the box of the export, in the sidecar's space. */
  constructor(count, bounds) {
    this.count = THREE.MathUtils.clamp(count, 0, MAX_SHADOWS);
    this.bounds = bounds.isEmpty() ? new THREE.Box3().expandByPoint(new THREE.Vector3()).expandByScalar(1) : bounds;
    this.#reach = this.bounds.clone().expandByScalar(0.1 * this.bounds.max.distanceTo(this.bounds.min));
  }

  /** Gives shadows to the first of these lamps that want one, and takes them from the rest. */
  deal(ranked) {
    const wanted = ({ entry, slot }) => (entry.casts_shadow ?? true) && entry.shadow?.shadow_mode !== 'never' && (slot?.casts ?? true);
    this.lamps = ranked.filter(wanted).slice(0, this.count);
    this.#known.clear();
    for (const lamp of ranked) {
      const { light, light: { shadow }, slot, entry } = lamp;
      lamp.shadow = this.lamps.indexOf(lamp);
      light.castShadow = lamp.shadow >= 0;
      if (!light.castShadow || this.#sized.has(lamp)) continue;
      // One map does the work of a sun's cascades.
      const size = light.isDirectionalLight ? Math.max(slot?.size_px ?? 0, 2048) : slot?.size_px || (light.isPointLight ? 512 : 1024);
      shadow.mapSize.set(size, size);
      Object.assign(shadow, { intensity: entry.shadow?.shadow_strength ?? 1, autoUpdate: false, needsUpdate: true });
      this.#sized.add(lamp);
    }
  }

  /** Before each frame. `eye` is in the sidecar's space. */
  update(scene, eye, sceneFromWorld) {
    if (!this.lamps.length) return;
    const changed = this.#changedBoxes(scene), scale = 1 / sceneFromWorld.getMaxScaleOnAxis();
    if (changed.length) this.#growShaded(sceneFromWorld);
    for (const lamp of this.lamps) {
      const { light, light: { shadow } } = lamp, fitted = light.isDirectionalLight ? this.#fitSun(lamp, eye, scale) : this.#fitLocal(lamp, scale);
      const own = describe(light, [...fitted, shadow.mapSize.x, light.intensity > 0]), isStale = differ(this.#known.get(lamp), own);
      if (isStale) shadow.camera.updateProjectionMatrix();
      redrawOnly(light, isStale || shadow.needsUpdate ? [null] : changed);
      shadow.needsUpdate ||= isStale || (changed.length > 0 && light.intensity > 0);
      this.#known.set(lamp, own);
    }
  }

  /** Where each mesh that has changed since the last frame was, and where it is. */
  #changedBoxes(scene) {
    const before = this.#meshes, boxes = [];
    this.#meshes = new Map();
    scene.traverseVisible((mesh) => {
      if (!mesh.geometry || !(mesh.castShadow || mesh.receiveShadow)) return;
      const numbers = describe(mesh), isSame = !differ(before.get(mesh)?.numbers, numbers), now = isSame ? before.get(mesh) : { numbers, box: worldBox(mesh) };
      this.#meshes.set(mesh, now);
      if (isSame) before.delete(mesh);
      else boxes.push(now.box);
    });
    return [...boxes, ...[...before.values()].map(({ box }) => box)];
  }

  /** A sun can shade all but the largest flat mesh, such as the ground, which cannot shade itself. */
  #growShaded(sceneFromWorld) {
    const sizeOf = (box) => box.max.distanceTo(box.min), meshes = [...this.#meshes];
    const flats = meshes.filter(([mesh, { box }]) => box && isFlat(mesh)).map(([, { box }]) => box);
    const ground = flats.reduce((largest, box) => (sizeOf(box) > sizeOf(largest) ? box : largest), flats[0]), shaded = new THREE.Box3();
    for (const [, { box }] of meshes) if (box !== ground) shaded.union(box?.clone().applyMatrix4(sceneFromWorld) ?? this.bounds);
    if (shaded.intersect(this.#reach).isEmpty() || this.#shaded.containsBox(shaded)) return;
    this.#shaded.union(shaded.expandByScalar(0.05 * sizeOf(shaded)));
  }

  /** Its box holds all of the export that can be shaded. Where the shadow mask takes over beyond it, it holds only what is near the camera. */
  #fitSun({ light, entry, pose, channel }, eye, scale) {
    const { shadow, shadow: { camera } } = light, size = shadow.mapSize.x;
    const world = light.matrixWorld, at = new THREE.Vector3().setFromMatrixPosition(world);
    // three.js turns the shadow's camera about the light's axis by its own rule.
    const aim = new THREE.Matrix4().lookAt(at, new THREE.Vector3().setFromMatrixPosition(light.target.matrixWorld), camera.up).setPosition(at);
    const position = new THREE.Vector3(), turn = new THREE.Quaternion();
    world.decompose(position, turn, new THREE.Vector3());
    const fromScene = aim.invert().multiply(new THREE.Matrix4().compose(position, turn, new THREE.Vector3().setScalar(scale))).multiply(pose.clone().invert());
    const whole = this.bounds.clone().applyMatrix4(fromScene), near = eye.clone().applyMatrix4(fromScene);
    const { min, max } = this.#shaded.isEmpty() ? whole.clone() : this.#shaded.clone().applyMatrix4(fromScene);
    [min.z, max.z] = [Math.min(min.z, whole.min.z), Math.max(max.z, whole.max.z)];
    const reach = channel < 0 ? Infinity : (scale * (entry.shadow?.shadow_distance_m ?? 100)) / 4, margin = 0.02 * max.distanceTo(min);
    for (const axis of ['x', 'y'].filter((own) => max[own] - min[own] > 2 * reach)) {
      const middle = THREE.MathUtils.clamp(Math.round(near[axis] / (reach / 4)) * (reach / 4), min[axis] + reach, max[axis] - reach);
      [min[axis], max[axis]] = [middle - reach, middle + reach];
    }
    const texel = Math.max(max.x - min.x, max.y - min.y, 1e-3) / size, depth = max.z - min.z + 2 * margin;
    Object.assign(camera, { left: min.x - texel, right: max.x + texel, bottom: min.y - texel, top: max.y + texel, near: -max.z - margin, far: -min.z + margin });
    Object.assign(shadow, { normalBias: 1.5 * texel, bias: -texel / depth });
    return [camera.left, camera.right, camera.bottom, camera.top, camera.near];
  }

  #fitLocal(lamp, scale) {
    const { light, light: { shadow }, pose, emitter, entry: { shadow: options = {} } } = lamp, { center, radius } = this.bounds.getBoundingSphere(new THREE.Sphere());
    const halfAngle = light.isSpotLight ? Math.min(lamp.reachRad, WIDEST_SHADOW_RAD) : Math.PI / 4;
    const housing = lamp.options.ignore_housing ? (lamp.options.housing_size_m ?? 0.5) / 2 : 0;
    // As in Cycles, nothing inside a bulb casts a shadow.
    shadow.camera.near = scale * Math.max(options.shadow_near_m || Math.max(0.6 * (emitter.radius_m ?? 0), 0.03), housing);
    shadow.camera.far = scale * (options.shadow_far_m || center.distanceTo(new THREE.Vector3().setFromMatrixPosition(pose)) + 2 * radius);
    if (light.isSpotLight) shadow.focus = halfAngle / light.angle;
    // Two texels, as they are four metres from the lamp.
    shadow.normalBias = (scale * 16 * Math.min(Math.tan(halfAngle), 3)) / shadow.mapSize.x;
    return [halfAngle, light.distance, shadow.camera.near];
  }
}
