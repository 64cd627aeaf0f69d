// Writes what is known of an export into the text of its shaders. A table that is read at a constant place costs almost
// nothing, and the compiler drops each branch that a lamp does not take.
import { LAMP_SIZE } from '../generated/constants.js';

// A longer loop stays a loop, since it would take too long to compile.
const MAX_UNROLLED = 8;
const NOT_OURS = -1, IN_LOOP = -2;
const COUNTED_LOOP = /^( +)for \(int (\w+) = 0; \2 < fc_(\w+)_count\(\); \2\+\+\) \{\n([^]*?)\n\1\}/gm;

/** Writes out each loop up to `fc_NAME_count()`. `counts` are by those names. */
export function unrolled(glsl, counts) {
  return glsl.replace(COUNTED_LOOP, (loop, _, counter, name, body) =>
    counts[name] <= MAX_UNROLLED ? Array.from({ length: counts[name] }, (_, step) => `{ const int ${counter} = ${step};\n${body} }`).join('\n') : loop,
  );
}

/** The lights of a scene as WebGLRenderer's shaders loop over them: by kind, and those with shadows and then maps first. */
function lightsInOrder(scene, layers) {
  const lights = [], kind = (light) => [light.isPointLight, light.isSpotLight, light.isDirectionalLight].findIndex(Boolean);
  const rank = (light) => 2 * light.castShadow + !!light.map;
  scene.traverseVisible((object) => object.isLight && kind(object) >= 0 && object.layers.test(layers) && lights.push(object));
  return lights.sort((a, b) => kind(a) - kind(b) || rank(b) - rank(a));
}

/**
 * For each light in three.js's order, where its entries start and its form. Lamps that are no such light are shaded in
 * a loop, and so are Baked ones with no shadow, which most pixels skip.
 */
export function lampConstants({ list, byLight, first }, scene, layers) {
  const ordered = lightsInOrder(scene, layers).map((light) => byLight.get(light));
  const written = new Set(ordered.filter((lamp) => lamp && (lamp.leastBake > 1 || lamp.light.castShadow)));
  const looped = list.filter((lamp) => !written.has(lamp) && lamp.slot?.lit !== false);
  const startOf = (lamp) => (!lamp ? NOT_OURS : written.has(lamp) ? first + LAMP_SIZE * lamp.number : IN_LOOP);
  const formOf = (lamp) => `vec4(${lamp ? [lamp.kind, !!lamp.entry.profile, !!lamp.entry.cookie, lamp.leastBake].map(Number) : 0})`;
  const choice = (value) => ordered.map((lamp, number) => `light == ${number} ? ${value(lamp)} : `).join('') + value(undefined);
  return `
const int FC_NOT_OURS = ${NOT_OURS};
const float FC_LOOP_BELOW_BAKE = float(${looped.reduce((most, lamp) => Math.max(most, lamp.leastBake), 0)});
int fcStartOf(int light) { return ${choice(startOf)}; }
vec4 fcFormOf(int light) { return ${choice(formOf)}; }
bool fcIsInLoop(int start) { return ${[...written].map((lamp) => `start != ${startOf(lamp)} && `).join('')}true; }
`;
}
