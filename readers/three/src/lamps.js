// The export's lamps. Each is a light of three.js, which holds its place, colour and power, casts its shadow, and lights
// what is not adopted. Adopted materials take its true shape from the table that shading/direct.glsl reads.
import * as THREE from 'three';
import { AREA, LAMPS, LAMP_SIZE, POINT, SPOT, SUN, WIDE_SUN, WIDE_SUN_RAD } from '../generated/constants.js';
import { findAll, idOf } from './objects.js';
import { readSlides } from './slides.js';
import { NITS_PER_UNIT, WHITE, brightness, matrixOf, rowsOf } from './tables.js';

const WORLD_SUN = '<world sun>';
// three.js compiles every light into every shader. Lamps beyond these light only what is adopted.
const MAX_OWN_LIGHTS = 16;
const WIDEST_COOKIE_RAD = THREE.MathUtils.degToRad(80);
const POINTER = /^\/extensions\/KHR_lights_punctual\/lights\/(\d+)\/(?:spot\/)?(intensity|color|range|innerConeAngle|outerConeAngle)$/;
const NOWHERE = [0, 0, 0, 0], NEVER_BAKED = 3;

/** three.js has a smoothstep where glTF has a squared ramp. The light gets glTF's two angles, which keep its flux. */
function giveCone(light) {
  const cone = { innerConeAngle: light.angle * (1 - light.penumbra), outerConeAngle: light.angle };
  const fit = () => {
    const inner = Math.cos(cone.innerConeAngle), outer = Math.cos(cone.outerConeAngle), middle = (2 * inner + outer) / 3;
    const halfEdge = Math.min((inner - outer) / 2 / Math.sqrt(18 / 20), 1 - middle, middle);
    light.angle = Math.acos(middle - halfEdge);
    light.penumbra = 1 - Math.acos(Math.min(middle + halfEdge, 1)) / light.angle;
  };
  for (const name in cone) Object.defineProperty(light, name, { get: () => cone[name], set: (value) => ((cone[name] = value), fit()) });
  fit();
}

class Lamp {
  /** The number of its live shadow. */
  shadow = -1;
  /** What the shadow budget gives it in the heaviest state. */
  slot;
  pose = new THREE.Matrix4();
  hasMoved = false;
  #first;

  constructor(light, entry) {
    const { emitter = {}, options = {} } = entry;
    Object.assign(this, { light, entry, emitter, options, id: idOf(light), cone: [light.angle, light.penumbra] });
    this.isArea = emitter.type === 'area' && (emitter.spread_rad ?? Math.PI) > 3 && !entry.profile;
    const mode = options.bake_mode ?? 'mixed';
    this.leastBake = mode === 'baked' ? 1 : mode === 'mixed' && (emitter.type ? emitter.type === 'point' : light.isPointLight) ? 2 : NEVER_BAKED;
  }

  get kind() {
    return this.light.isDirectionalLight ? SUN : this.isArea ? AREA : this.entry.profile || !this.light.isSpotLight ? POINT : SPOT;
  }

  /** Half the angle that holds its light. */
  get reachRad() {
    const { outer_rad = 0, stretch = [1, 1] } = this.emitter;
    return this.entry.profile || this.isArea ? Math.PI / 2 : Math.max(this.light.angle, Math.atan(Math.tan(Math.min(outer_rad, 1.5)) * Math.max(...stretch)));
  }

  /** A baked shadow stays behind when its lamp moves. */
  get channel() {
    return this.hasMoved ? -1 : (this.entry.mask_channel ?? -1);
  }

  follow(sceneFromWorld) {
    const { light, pose } = this, position = new THREE.Vector3(), turn = new THREE.Quaternion(), scale = new THREE.Vector3();
    pose.multiplyMatrices(sceneFromWorld, light.matrixWorld).decompose(position, turn, scale);
    pose.compose(position, turn, scale.set(1, 1, 1));
    // A program may have aimed it by its target.
    if (light.target && light.target.parent !== light) {
      pose.lookAt(position, new THREE.Vector3().setFromMatrixPosition(light.target.matrixWorld).applyMatrix4(sceneFromWorld), light.up);
    }
    this.#first ??= pose.clone();
    this.hasMoved = this.id !== WORLD_SUN && pose.elements.some((value, i) => Math.abs(value - this.#first.elements[i]) > 1e-3);
  }

  /** Its entries for the bulb and the shape. */
  #shape() {
    const { light, emitter, cone, kind } = this, { radius_m = 0, soft_falloff = false, size_m = [1, 1], stretch = [1, 1] } = emitter;
    const inverseRange = light.distance ? 1 / light.distance : 0, bulb = [radius_m, soft_falloff, inverseRange];
    if (kind === SUN) return [Math.sin((emitter.angular_diameter_rad ?? 0) / 2), 0, 0, 0, ...NOWHERE];
    if (kind === AREA) {
      const [width, height] = size_m.map((side) => side * (emitter.shape === 'ellipse' ? Math.sqrt(Math.PI) / 2 : 1));
      return [Math.sqrt((width * height) / Math.PI), 1, inverseRange, 0, width, height, 0, 0];
    }
    if (kind === POINT) return [...bulb, 0, ...NOWHERE];
    // Once an animation or a program changes the cone, it is the light's own.
    if (emitter.type !== 'spot' || light.angle !== cone[0] || light.penumbra !== cone[1]) {
      return [...bulb, 1, Math.cos(light.angle * (1 - light.penumbra)), Math.cos(light.angle), 1, 1];
    }
    return [...bulb, emitter.edge === 'smoothstep', Math.cos(emitter.inner_rad ?? 0), Math.cos(emitter.outer_rad ?? Math.PI / 4), ...stretch];
  }

  #cookieSpread() {
    const { type, size_m = [1, 1], spread_rad = Math.PI, outer_rad = Math.PI } = this.emitter;
    if (type === 'sun') return [...Array(2).fill((this.options.cookie_size_m ?? 10) / 2), 0, 0];
    if (type === 'area') return [size_m[0] / 2, size_m[1] / 2, Math.tan(Math.min(spread_rad / 2, Math.PI / 4)), 0];
    return [0, 0, Math.tan(Math.min(outer_rad, WIDEST_COOKIE_RAD)), 0];
  }

  /** How much of it shines, as seen from `eye`. */
  level(eye) {
    const { light, options: { distance_fade, fade_begin_m = 40, fade_length_m = 10 } } = this;
    if (this.slot?.lit === false) return 0;
    for (let owner = light; owner; owner = owner.parent) if (!owner.visible) return 0;
    if (!distance_fade || light.isDirectionalLight) return light.intensity;
    const distance = eye.distanceTo(new THREE.Vector3().setFromMatrixPosition(this.pose));
    return light.intensity * (1 - THREE.MathUtils.smoothstep(distance, fade_begin_m, fade_begin_m + fade_length_m));
  }

  entries(level, masks, places) {
    const { entry, options, kind } = this;
    return [
      ...[this.leastBake, ...masks, this.light.castShadow ? this.shadow : -1],
      ...this.light.color.toArray().map((share) => (share * level) / (this.isArea ? (entry.axis_gain ?? 1) : 1)),
      kind,
      ...rowsOf(this.pose.clone().invert()),
      ...this.#shape(),
      ...[options.diffuse_factor ?? 1, options.specular_factor ?? 1, options.cookie_strength ?? 1, 0],
      ...(places?.get(entry.profile?.table) ?? NOWHERE),
      ...(places?.get(entry.cookie) ?? NOWHERE),
      ...this.#cookieSpread(),
    ];
  }
}

export class Lamps {
  constructor(gltf, sidecar, mix, anchor, values) {
    Object.assign(this, { gltf, anchor, values, perUnit: 1 / (sidecar.lumens_per_watt ?? NITS_PER_UNIT) });
    const lights = findAll(gltf.scene, (object) => object.isLight);
    if (mix.hasStates && mix.states.some((state) => state.world?.sun) && !lights.some((light) => idOf(light) === WORLD_SUN)) {
      const sun = Object.assign(new THREE.DirectionalLight(), { name: 'Sun', userData: { footcandle_id: WORLD_SUN } });
      sun.add(sun.target).target.position.set(0, 0, -1);
      anchor.add(sun);
      lights.push(sun);
    }
    const lamps = lights.map((light) => {
      const entry = sidecar.lights?.[idOf(light)] ?? {};
      light.intensity *= this.perUnit;
      // Version 1 has Blender's own angles in the glTF, and those are a smoothstep's.
      if (light.isSpotLight && (sidecar.version > 1 || entry.emitter?.edge !== 'smoothstep')) giveCone(light);
      return new Lamp(light, entry);
    });
    this.list = lamps.toSorted((a, b) => (a.leastBake === 1) - (b.leastBake === 1));
    this.byLight = new Map(this.list.map((lamp, number) => [lamp.light, Object.assign(lamp, { number })]));
    this.first = values.reserve(LAMP_SIZE * this.list.length);
    this.hasAreas = this.list.some((lamp) => lamp.isArea);
  }

  async read(files) {
    this.slides = await readSlides(files, this.list.map((lamp) => lamp.entry));
    await this.#animate();
  }

  /** Follows a state's shadow budget. */
  deal(slots, shadows) {
    const byId = new Map(slots.map((slot) => [slot.id, slot])), rank = ({ slot, light }) => slot?.rank ?? (light.isDirectionalLight ? 1e6 : 2e6);
    // A budget leaves out the lamps that are off.
    for (const lamp of this.list) lamp.slot = byId.get(lamp.id) ?? (slots.length ? { casts: false } : undefined);
    const ranked = this.list.toSorted((a, b) => rank(a) - rank(b));
    shadows.deal(ranked);
    ranked.sort((a, b) => b.light.castShadow - a.light.castShadow).forEach(({ light, slot }, place) => {
      // Hiding a light would hide its children too.
      light.layers.mask = place < MAX_OWN_LIGHTS && slot?.lit !== false ? light.layers.mask || 1 : 0;
    });
  }

  /** GLTFLoader skips the channels of KHR_animation_pointer, which hold the lamps' power, colour, range and cone. */
  async #animate() {
    const { parser, animations } = this.gltf;
    const indexOf = (light) => parser.json.nodes[parser.associations.get(light)?.nodes]?.extensions?.KHR_lights_punctual?.light;
    for (const [number, { channels, samplers }] of (parser.json.animations ?? []).entries()) {
      for (const { target, sampler } of channels) {
        const [, index, field] = target.extensions?.KHR_animation_pointer?.pointer.match(POINTER) ?? [];
        if (!field) continue;
        const { input, output } = samplers[sampler];
        const [times, values] = await Promise.all([input, output].map(async (i) => (await parser.getDependency('accessor', i)).array));
        const Track = field === 'color' ? THREE.ColorKeyframeTrack : THREE.NumberKeyframeTrack, scale = field === 'intensity' ? this.perUnit : 1;
        for (const { light } of this.list.filter((lamp) => indexOf(lamp.light) === Number(index))) {
          animations[number].tracks.push(new Track(`${light.uuid}.${field === 'range' ? 'distance' : field}`, times, values.map((value) => value * scale)));
        }
      }
      animations[number].resetDuration();
    }
  }

  remix(mix) {
    for (const lamp of mix.hasStates ? this.list : []) {
      const shares = lamp.id === WORLD_SUN ? this.#aimWorldSun(lamp.light, mix) : this.#shares(lamp, mix);
      if (!shares) continue;
      const sum = [0, 1, 2].map((channel) => shares.reduce((total, share) => total + share[channel], 0));
      lamp.light.intensity = Math.max(...sum);
      if (lamp.light.intensity) lamp.light.color.fromArray(sum).multiplyScalar(1 / lamp.light.intensity);
    }
  }

  /** Its light in each state, times that state's gain. Null if the states leave it alone. */
  #shares({ id, entry }, mix) {
    if (!mix.states.some((state) => state.lamps[id])) return null;
    const group = mix.groups.find((name) => mix.states[0].groups[name].lamps?.includes(id));
    const scale = this.perUnit * (entry.profile?.candela ?? entry.axis_gain ?? 1);
    return mix.states.map((state) => {
      const { intensity = 0, color = WHITE } = state.lamps[id] ?? {};
      return mix.gain({ state, group }).map((gain, channel) => gain * color[channel] * intensity * scale);
    });
  }

  /** One light stands for the suns of all states, so in a fade it travels from one to the other. */
  #aimWorldSun(light, mix) {
    const toSun = new THREE.Vector3(), origin = new THREE.Vector3();
    const shares = mix.states.filter(({ world }) => world?.sun).map(({ world, settings, weight }) => {
      const share = world.sun.irradiance.map((value, channel) => value * weight * (settings.world_color?.[channel] ?? 0));
      toSun.addScaledVector(new THREE.Vector3(...world.sun.direction).applyMatrix4(matrixOf(world.rotation)), brightness(share));
      return share;
    });
    if (light.parent !== this.anchor) this.anchor.add(light);
    if (toSun.lengthSq()) light.quaternion.setFromRotationMatrix(new THREE.Matrix4().lookAt(toSun.normalize(), origin, light.up));
    return shares;
  }

  /** Before each frame. `eye` is in the sidecar's space. */
  update(sceneFromWorld, eye) {
    const { list, values, first } = this, sharing = [0, 0, 0, 0], inUse = [false, false, false, false];
    const levels = list.map((lamp) => (lamp.follow(sceneFromWorld), lamp.level(eye)));
    list.forEach(({ channel, light, emitter }, number) => {
      if (channel < 0) return;
      sharing[channel]++;
      // A channel holds only the sum of its lamps, so if one of them needs it, all take it. An area lamp does, since
      // a shadow map's edge is too hard for it.
      inUse[channel] ||= levels[number] > 0 && (!light.castShadow || emitter.type === 'area');
    });
    values.set(LAMPS, [first, list.length, list.filter((lamp) => lamp.leastBake > 1).length]);
    list.forEach((lamp, number) => {
      const { channel } = lamp, isWideSun = channel === 0 && lamp.emitter.angular_diameter_rad > WIDE_SUN_RAD;
      const masks = isWideSun ? [0, WIDE_SUN] : inUse[channel] ? [channel, -1] : [-1, sharing[channel] === 1 ? channel : -1];
      const entries = lamp.entries(levels[number], masks, this.slides?.places);
      // A dark lamp counts as baked everywhere, which skips it.
      values.set(first + LAMP_SIZE * number, levels[number] > 0 ? entries : entries.with(0, 0));
    });
  }

  dispose() {
    this.slides?.texture.dispose();
    for (const { light } of this.list) light.dispose();
  }
}
