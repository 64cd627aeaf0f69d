// The lighting of one loaded export.
import * as THREE from 'three';
import { OPTIONS, PLACE } from '../generated/constants.js';
import { fitFilm } from './cameras.js';
import { addDecals } from './decals.js';
import { BLENDER_EV100, meter, readDisplay } from './display.js';
import { Grids } from './grids.js';
import { Lamps } from './lamps.js';
import { Lightmaps } from './lightmaps.js';
import { Mix } from './mix.js';
import { findAll, giveFlatNormals, idOf, isFaceted, isSolid, rootOf } from './objects.js';
import { Reflections } from './reflections.js';
import { Shadows } from './shadows.js';
import { Fog, Sky, environmentOf } from './sky.js';
import { NITS_PER_UNIT, Values, WHITE, rowsOf } from './tables.js';

// The grids, the panoramas, a lightmap's two, the view table, and three.js's own table of its BRDF.
const OWN_TEXTURES = 6;

/** The origin of the sidecar's space. Both renderers call a LOD's `update` just before they draw, with all in its place. */
class Anchor extends THREE.LOD {
  name = 'Footcandle';

  constructor(update = () => {}) {
    super();
    this.update = update;
  }
}

const texturesOf = (material) => Object.values(material).filter((value) => value?.isTexture);
const isOpaqueWithoutGlow = (own) => !(own.transparent || own.alphaTest || own.transmission || own.emissive?.getHex());
const materialsOf = (objects) => new Set(objects.flatMap((object) => object.material ?? []));

export class Lighting {
  /** 'lit', or 'illuminance' for the light that falls on each surface, where 1 is 683 lux. */
  view = 'lit';
  #mix;
  #parts;
  #shading;
  #shadows;
  /** The state whose shadow budget is in force. */
  #budgeted;
  #skyMesh;
  #renderer;
  #ev100 = null;
  #anchor = new Anchor((camera) => this.#update(camera));
  #sceneFromWorld = new THREE.Matrix4();
  #materials = new Map();
  #sources = new WeakMap();
  #adopted = new Set();
  #owned = [];

  /** `Shading` is the class that makes materials for one kind of renderer. */
  static async read(gltf, files, Shading, renderer) {
    const lighting = new Lighting();
    try {
      await lighting.#read(gltf, files, Shading, renderer);
    } finally {
      files.release();
    }
    return renderer ? lighting.configure(renderer) : lighting;
  }

  async #read(gltf, files, Shading, renderer) {
    const { sidecar } = files, mix = (this.#mix = new Mix(sidecar)), values = new Values(), anchor = this.#anchor;
    const baked = sidecar.settings?.indirect === 'off' ? {} : sidecar;
    Object.assign(this, { gltf, sidecar, cameras: gltf.cameras, states: mix.hasStates ? mix.states.map((state) => state.name) : [], groups: mix.groups });
    // The sidecar has +Y up, whatever the glTF has.
    if (sidecar.up_axis === 'z') [gltf.scene, anchor].forEach((object, back) => object.rotateX((back - 0.5) * Math.PI));
    gltf.scene.add(anchor).updateMatrixWorld(true);
    this.camera = gltf.cameras.find((camera) => idOf(camera) === sidecar.active_camera) ?? gltf.cameras[0];
    for (const camera of gltf.cameras) fitFilm(camera, sidecar.cameras?.[idOf(camera)]);

    const parts = (this.#parts = {
      grids: new Grids(baked.volumes ?? {}),
      lightmaps: new Lightmaps(baked.lightmaps ?? {}, mix, values),
      reflections: new Reflections(baked.probes ?? {}, values),
      lamps: new Lamps(gltf, sidecar, mix, anchor, values),
      sky: new Sky(values),
      fog: new Fog(sidecar.fog_volumes ?? {}, mix, values),
    });
    [this.display, this.environment] = await Promise.all([
      readDisplay(files, sidecar),
      environmentOf(files, mix.heaviest),
      ...Object.values(parts).map((part) => part.read?.(files, mix)),
    ]);

    const meshes = findAll(gltf.scene, (object) => object.isMesh), materials = [...materialsOf(meshes)];
    giveFlatNormals(meshes);
    const ownTextures = OWN_TEXTURES + !!parts.lamps.slides + Shading.extraTextures(values, renderer);
    const mostMaps = Math.max(0, ...materials.map((material) => texturesOf(material).length + (material.transmission > 0)));
    const bounds = new THREE.Box3().setFromObject(gltf.scene);
    this.#shadows = new Shadows((renderer?.capabilities?.maxTextures ?? 16) - ownTextures - mostMaps, bounds);
    this.#remix();
    if (gltf.asset.extras?.footcandle_emission_in_nits ?? sidecar.emission_in_nits) {
      for (const material of materials.filter((own) => own.emissive)) material.emissiveIntensity /= NITS_PER_UNIT;
    }
    this.#shading = new Shading({ ...parts, values, display: this.display, anchor }, renderer);
    this.adopt(gltf.scene);
    const receivers = meshes.map((mesh) => [mesh, this.#optionsOf(mesh)]);
    const decals = await addDecals(files, sidecar.decals ?? {}, receivers, this.#sceneFromWorld);
    this.#owned = [...findAll(gltf.scene, (object) => object.geometry).flatMap((object) => [object.geometry, object.skeleton ?? []].flat())];
    for (const material of [...materials, ...materialsOf(decals)]) this.#owned.push(material, ...texturesOf(material));
    for (const decal of decals) this.adopt(decal);
    anchor.add((this.#skyMesh = this.#makeSky()));
    this.#owned.push(this.#skyMesh.geometry, this.#skyMesh.material, this.environment, ...[this.display.table ?? []].flat());
    this.#follow(new THREE.Vector3());
  }

  /** One triangle covers the view. Drawn after all that is opaque, it is shaded only where it shows. */
  #makeSky() {
    const geometry = new THREE.BufferGeometry().setAttribute('position', new THREE.Float32BufferAttribute([-1, -1, 0, 3, -1, 0, -1, 3, 0], 3));
    // It has no place, and must not count in anybody's bounds.
    Object.assign(geometry, { boundingBox: new THREE.Box3(), computeBoundingBox() {} });
    const material = Object.assign(this.#shading.skyMaterial(), { depthWrite: false, side: THREE.DoubleSide, forceSinglePass: true, fog: false, allowOverride: false });
    return Object.assign(new THREE.Mesh(geometry, material), { name: 'Sky', frustumCulled: false, renderOrder: 1e6, raycast() {} });
  }

  /** Sets the renderer's tone mapping and exposure, and turns its shadow maps on. A change of state then sets the exposure too. */
  configure(renderer) {
    this.#renderer = renderer;
    renderer.toneMapping = this.#shading.toneMapping(renderer);
    renderer.shadowMap.enabled = true;
    this.ev100 = this.ev100;
    return this;
  }

  get ev100() {
    return this.#ev100 ?? BLENDER_EV100;
  }

  set ev100(value) {
    this.#ev100 = value;
    if (this.#renderer) this.#renderer.toneMappingExposure = 2 ** (BLENDER_EV100 - this.ev100);
  }

  /** Sets the exposure from what the camera sees, and resolves to it. */
  async meter(camera = this.camera, renderer = this.#renderer) {
    const scene = rootOf(this.#anchor), { view } = this, stage = scene.isScene ? scene : new THREE.Scene().add(scene);
    try {
      this.view = 'lit';
      return (this.ev100 = await meter(renderer, stage, camera));
    } finally {
      this.view = view;
      if (stage !== scene) stage.remove(scene);
    }
  }

  /** The weights of the states, by name. */
  get state() {
    return Object.fromEntries(this.#mix.states.filter((state) => state.weight && this.#mix.hasStates).map((state) => [state.name, state.weight]));
  }

  setState(choice) {
    this.#mix.setState(choice);
    this.#remix();
  }

  setGroup(name, dimmer, tint = WHITE) {
    this.#mix.setGroup(name, [...tint].map((value) => value * dimmer));
    this.#remix(this.#ev100);
  }

  resetGroup(name) {
    this.#mix.setGroup(name, undefined);
    this.#remix(this.#ev100);
  }

  #remix(ev100 = this.#mix.ev100 ?? this.#ev100) {
    for (const part of Object.values(this.#parts)) part.remix(this.#mix);
    const { heaviest } = this.#mix;
    if (heaviest !== this.#budgeted) this.#parts.lamps.deal((this.#budgeted = heaviest).shadow_slots ?? [], this.#shadows);
    this.ev100 = ev100;
  }

  /** Gives an object's meshes the export's lamps, bounced light, reflections and shadows, wherever they move. */
  adopt(root) {
    for (const mesh of findAll(root, (object) => object.isMesh && object !== this.#skyMesh)) {
      const materials = [mesh.material].flat(), options = this.#optionsOf(mesh), { decal } = mesh.userData;
      if (materials.every((material) => this.#sources.has(material))) continue;
      // three.js's shadows are all or nothing, and light passes through glass.
      const isClear = materials.every((material) => material.transmission > 0.5 || (material.transparent && material.opacity < 0.5));
      mesh.castShadow = (options.shadow ?? true) && !isClear && !decal;
      mesh.receiveShadow = options.receives_shadows ?? true;
      const lit = materials.map((material) => this.#lit(material, mesh.geometry, options, decal));
      mesh.material = Array.isArray(mesh.material) ? lit : lit[0];
      this.#adopted.add(new WeakRef(mesh));
    }
    return root;
  }

  #optionsOf(mesh) {
    return this.sidecar.objects?.[idOf(mesh)] ?? {};
  }

  #lit(source, geometry, { camera: isSeen = true, probe = [] }, decal) {
    const isStandard = source.isMeshStandardMaterial || source.isMeshStandardNodeMaterial;
    if (this.#sources.has(source) || (isSeen && !isStandard)) return source;
    const { page, strength = 1, hasVertexLight = false } = this.#parts.lightmaps.attach(source, geometry), tied = this.#parts.reflections.numberOf(probe);
    // The bake gives triangles of their own to the backs of a solid that show. The others would be shaded for nothing.
    const isCulled = source.side === THREE.DoubleSide && !!page?.hasDirection && isOpaqueWithoutGlow(source) && isSolid(geometry);
    const faceted = source.side === THREE.DoubleSide && !isCulled && isFaceted(geometry);
    const key = [source.uuid, !!page, hasVertexLight, tied, isSeen, isCulled, faceted].join();
    if (this.#materials.has(key)) return this.#materials.get(key);
    const { world_factor = 1, world_specular_factor = 1 } = this.sidecar.materials?.[source.userData.footcandle_id] ?? {};
    const surface = { page, hasVertexLight, decal, faceted, options: new THREE.Vector4(world_factor, world_specular_factor, tied, strength) };
    // Hiding the mesh would take its shadow too.
    const material = isSeen ? this.#shading.material(source, surface) : new THREE.MeshBasicMaterial({ colorWrite: false, depthWrite: false });
    if (isCulled) material.side = THREE.FrontSide;
    // In Blender a face casts a shadow whichever way it is turned.
    material.shadowSide = THREE.DoubleSide;
    this.#materials.set(key, material);
    material.addEventListener('dispose', () => this.#materials.delete(key));
    this.#sources.set(material, source);
    return material;
  }

  #update(camera) {
    const scene = rootOf(this.#anchor);
    // WebGPURenderer draws each shadow map as a scene of its own.
    if (scene.overrideMaterial) return;
    this.#sceneFromWorld.copy(this.#anchor.matrixWorld).invert();
    const eye = new THREE.Vector3().setFromMatrixPosition(camera.matrixWorld).applyMatrix4(this.#sceneFromWorld);
    this.#follow(eye);
    this.#shadows.update(scene, eye, this.#sceneFromWorld);
    this.#skyMesh.visible = this.#parts.sky.isShown && !scene.background;
    this.#shading.update(scene, camera);
  }

  #follow(eye) {
    const { grids, lamps, lamps: { values } } = this.#parts;
    const floor = (this.#mix.heaviest.settings.ambient_floor_lux ?? 0) / Math.PI / NITS_PER_UNIT;
    values.set(OPTIONS, [grids.volumes.length, floor, this.view === 'illuminance']);
    values.set(PLACE, rowsOf(this.#sceneFromWorld));
    lamps.update(this.#sceneFromWorld, eye);
  }

  /** Frees all of the export, and takes it out of its scene. What was adopted gets its own materials back. */
  dispose() {
    for (const mesh of [...this.#adopted].flatMap((reference) => reference.deref() ?? [])) {
      const sources = [mesh.material].flat().map((material) => this.#sources.get(material) ?? material);
      mesh.material = Array.isArray(mesh.material) ? sources : sources[0];
    }
    for (const item of new Set([...this.#owned, ...this.#materials.values(), ...Object.values(this.#parts), this.#shading])) item.dispose?.();
    if (this.scene?.environment === this.environment) this.scene.environment = null;
    this.gltf.scene.removeFromParent();
    this.#adopted.clear();
    this.#materials.clear();
    this.#owned = [];
  }
}
