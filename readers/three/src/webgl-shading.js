// Materials for WebGLRenderer. They are three.js's own, with the shading added through `onBeforeCompile`.
//
// No text inside one of three.js's chunks is changed. Ours goes before `main` and between a few of its includes, and
// macros stand in for the calls that its loops over the lights make.
import * as THREE from 'three';
import { ROUGH, SMOOTH } from '../generated/constants.js';
import shading from '../generated/glsl.js';
import { rootOf } from './objects.js';
import { Panes } from './panes.js';
import { RECORDS_PER_ROW, recordTexture } from './tables.js';
import { lampConstants, unrolled } from './webgl-constants.js';

// The values are uniforms where they fit, which is faster. three.js's own need about this many vectors.
const OTHER_UNIFORMS = 200;
// WebGL 2 promises 224, but all devices have this many.
const USUAL_UNIFORMS = 256;

const fitsUniforms = (values, renderer) => values.length + OTHER_UNIFORMS <= (renderer?.capabilities.maxFragmentUniforms ?? USUAL_UNIFORMS);
/** 1 if all of a material is rough, -1 if all is smooth, and else 0. */
function finishOf({ roughness, roughnessMap, clearcoat }) {
  return clearcoat ? 0 : roughness < SMOOTH ? -1 : Number(roughness >= ROUGH && !roughnessMap);
}

const HOOKS = /* glsl */ `
uniform highp sampler2D fcRecords;
uniform mediump sampler2DArray fcPanoramas;
uniform vec4 fcOptions;

vec4 fcEntry(highp sampler2D table, int i) { return texelFetch(table, ivec2(i & ${RECORDS_PER_ROW - 1}, i >> ${Math.log2(RECORDS_PER_ROW)}), 0); }
vec4 fcLayer(mediump sampler2DArray layers, vec2 uv, int layer) { return textureLod(layers, vec3(uv, layer), 0.0); }

#ifdef FC_VALUES
  uniform vec4 fcValues[FC_VALUES];
  #define fc_value(i) fcValues[i]
#else
  uniform highp sampler2D fcValues;
  #define fc_value(i) fcEntry(fcValues, i)
#endif
#define fc_record(i) fcEntry(fcRecords, i)
#define fc_panorama(uv, layer) fcLayer(fcPanoramas, uv, layer)
#define fc_has_areas() FC_HAS_AREAS
#define fc_has_world_picture() FC_HAS_WORLD_PICTURE
#define fc_probes_are_automatic() FC_PROBES_ARE_AUTOMATIC
#define fc_is_rough() (FC_FINISH > 0)
#define fc_is_smooth() (FC_FINISH < 0)
#define fc_first_probe() FC_FIRST_PROBE
#define fc_probe_count() FC_PROBE_COUNT
#define fc_first_term() FC_FIRST_TERM
#define fc_term_count() FC_TERM_COUNT

#ifdef FC_LIGHTMAP
  varying vec2 fcLightmapAt;
  uniform mediump sampler2DArray fcLightmap, fcLightmapData;
  #define fc_lightmap(uv, layer) fcLayer(fcLightmap, uv, layer)
#else
  #define fc_lightmap(uv, layer) vec4(0.0)
#endif
#ifdef FC_DIRECTION
  #define fc_lightmap_direction(uv, layer) fcLayer(fcLightmapData, uv, layer)
#else
  #define fc_lightmap_direction(uv, layer) FC_NO_DIRECTION
#endif
#ifdef FC_MASK
  #define fc_has_mask() true
  #define fc_lightmap_mask(uv, layer) fcLayer(fcLightmapData, uv, layer)
#else
  #define fc_has_mask() false
  #define fc_lightmap_mask(uv, layer) vec4(1.0)
#endif
#ifdef FC_SLIDES
  uniform sampler2D fcSlides;
  #define fc_has_slides() true
  #define fc_slide(uv) textureLod(fcSlides, uv, 0.0)
#else
  #define fc_has_slides() false
  #define fc_slide(uv) vec4(1.0)
#endif
#ifdef FC_SKY
  uniform sampler2D fcSky, fcSecondSky;
  #define fc_sky(uv) textureLod(fcSky, uv, 0.0)
  #define fc_second_sky(uv) textureLod(fcSecondSky, uv, 0.0)
#else
  #define fc_sky(uv) vec4(0.0)
  #define fc_second_sky(uv) vec4(0.0)
#endif
`;

const DISPLAY = /* glsl */ `
uniform mat3 fcWhiteBalance;
uniform vec2 fcStops;
uniform mediump sampler3D fcViewTable;

vec3 fcShown(vec3 exposed) {
  float size = float(textureSize(fcViewTable, 0).x);
  return sRGBTransferEOTF(textureLod(fcViewTable, (fc_view_coordinate(fcWhiteBalance * exposed, fcStops) * (size - 1.0) + 0.5) / size, 0.0)).rgb;
}
`;

const SURFACE = /* glsl */ `
#ifdef FC_VERTEX_LIGHT
  varying vec4 fcVertexLight;
#endif
#ifdef FC_DECAL
  varying vec4 fcInDecal;
  uniform vec4 fcDecalFades;
  uniform vec2 fcDecalFar;
#endif

vec3 fcFromView(vec3 direction) { return fc_scene_direction(direction * mat3(viewMatrix)); }

// In the sidecar's space.
vec3 fcPosition, fcNormal, fcView, fcCoatNormal, fcIrradiance;
float fcHighlightRoughness;

bool fcReaches(mat4 light) { return dot(light[0].xyz, fcNormal) * fc_largest(light[1].rgb) > 0.0; }

void fcShade(mat4 light, vec3 seen, PhysicalMaterial material, inout ReflectedLight reflected) {
  light[1].rgb *= seen;
  if (fcReaches(light)) {
    ReflectedLight own = ReflectedLight(vec3(0.0), vec3(0.0), vec3(0.0), vec3(0.0));
    material.roughness = max(fcHighlightRoughness, light[0].w);
    #ifdef USE_ANISOTROPY
      material.anisotropyT = fcFromView(material.anisotropyT);
      material.anisotropyB = fcFromView(material.anisotropyB);
    #endif
    RE_Direct_Physical(IncidentLight(light[1].rgb, light[0].xyz, true), fcPosition, fcNormal, fcView, fcCoatNormal, material, own);
    reflected.directDiffuse += own.directDiffuse * light[2].x;
    reflected.directSpecular += own.directSpecular * light[2].y;
    fcIrradiance += light[1].rgb * dot(light[0].xyz, fcNormal) * light[2].x;
  }
}

// three.js writes its loops over the lights out, so the count is a constant at each call, and only one branch is compiled.
// For our lamps, those loops find only the shadow.
#define FC_INFO(plain, light) \\
  fcStart = fcStartOf(fcCount); \\
  light = IncidentLight(vec3(1.0), vec3(0.0), false); \\
  if (fcStart == FC_NOT_OURS) plain; \\
  if (fcStart >= 0) { \\
    fcLight = fc_lamp_light(fcStart, fcFormOf(fcCount), fcBaked, fcPosition, fcNormal); \\
    light.visible = fcReaches(fcLight) && fc_takes_live_shadow(fc_value(fcStart), fcBaked); \\
  } \\
  fcCount++
#define getPointLightInfo(source, position, light) FC_INFO(getPointLightInfo(source, position, light), light)
#define getSpotLightInfo(source, position, light) FC_INFO(getSpotLightInfo(source, position, light), light)
#define getDirectionalLightInfo(source, light) FC_INFO(getDirectionalLightInfo(source, light), light)
#undef RE_Direct
#define RE_Direct(light, position, normal, view, coat, material, reflected) \\
  if (fcStart == FC_NOT_OURS) { \\
    RE_Direct_Physical(light, position, normal, view, coat, material, reflected); \\
    fcIrradiance += light.color * saturate(dot(normal, light.direction)); \\
  } else if (fcStart >= 0) fcShade(fcLight, light.color, material, reflected); \\
  fcStart = FC_NOT_OURS
`;

const BAKED_LIGHT = /* glsl */ `
fcPosition = fc_scene_point((-vViewPosition - viewMatrix[3].xyz) * mat3(viewMatrix));
fcNormal = fcFromView(normal);
fcView = fcFromView(isOrthographic ? vec3(0.0, 0.0, 1.0) : vViewPosition);
fcIrradiance = vec3(0.0);
// three.js roughens what curves sharply. That keeps highlights from flickering, but would dull the reflections of thin metal.
fcHighlightRoughness = material.roughness;
material.roughness = clamp(roughnessFactor, FC_LEAST_ROUGHNESS, 1.0);
#ifdef USE_CLEARCOAT
  fcCoatNormal = fcFromView(clearcoatNormal);
#endif
vec3 fcFace = fcFromView(nonPerturbedNormal);
float fcDistance = dot(fc_scene_point(cameraPosition) - fcPosition, fcView);
mat4 fcBaked = fc_vertex_light(vec4(0.0)), fcLight;
#ifdef DOUBLE_SIDED
  bool fcIsFront = gl_FrontFacing;
#else
  const bool fcIsFront = true;
#endif
#if defined(FC_LIGHTMAP)
  if (fcIsFront) fcBaked = fc_lightmap_light(fcLightmapAt, fcOptions.w, fcFace, fcNormal);
#elif defined(FC_VERTEX_LIGHT)
  if (fcIsFront) fcBaked = fc_vertex_light(fcVertexLight);
#endif
#ifdef FC_DECAL
  diffuseColor.a *= fc_decal_alpha(fcInDecal, fcDecalFades, fcDecalFar, fcDistance);
#endif
int fcCount = 0, fcStart = FC_NOT_OURS;
`;

// Older releases take the light of an environment apart from the rest.
const IRRADIANCE = THREE.ShaderChunk.lights_fragment_begin.includes('iblIrradiance') ? 'iblIrradiance' : 'irradiance';

const OUR_LIGHT = /* glsl */ `
{
  #ifdef FC_DIRECTION
    fcShade(fc_baked_lamps_light(fcBaked, fcFace), vec3(1.0), material, reflectedLight);
  #endif
  if (fcBaked[0].w < FC_LOOP_BELOW_BAKE) {
    for (int lamp = 0; lamp < fc_lamp_count(fcBaked); lamp++) {
      int start = fc_lamp_start(lamp);
      if (fcIsInLoop(start)) fcShade(fc_lamp_light(start, fc_lamp_form(start), fcBaked, fcPosition, fcNormal), vec3(1.0), material, reflectedLight);
    }
  }
  mat4 grid = fc_surroundings(fcBaked, fcPosition, fcFace, fcView * fcDistance);
  mat4 indirect = fc_indirect_light(fcBaked, grid, fcPosition, fcFace, fcNormal, fcView, material.roughness, fcOptions);
  fcIrradiance += irradiance + PI * indirect[0].rgb;
  ${IRRADIANCE} += PI * indirect[0].rgb;
  radiance += indirect[1].rgb;
  #ifdef USE_CLEARCOAT
    clearcoatRadiance += fc_indirect_light(fcBaked, grid, fcPosition, fcFace, fcCoatNormal, fcView, material.clearcoatRoughness, fcOptions)[1].rgb;
  #endif
}
`;

const SEEN = /* glsl */ `
#ifdef FC_FOG
  outgoingLight = fc_through_air(outgoingLight, fcPosition + fcView * fcDistance, -fcView, fcDistance, gl_FragCoord.xy);
#endif
outgoingLight = fc_in_view(outgoingLight, fcIrradiance);
`;

// What goes before each of these includes.
const ANCHORS = { lights_fragment_begin: BAKED_LIGHT, lights_fragment_end: OUR_LIGHT, opaque_fragment: SEEN };

// three.js lifts a point along its normal before it looks up a shadow, which would sink the back of a sheet into its own.
// Only a smooth mesh's vertices that are well past its outline count as its back.
const SEEN_SIDE = /* glsl */ `
#ifdef DOUBLE_SIDED
  if (dot(normalize(transformedNormal), isOrthographic ? vec3(0.0, 0.0, -1.0) : normalize(mvPosition.xyz)) > fcBackCosine) transformedNormal *= -1.0;
#endif
`;

// By define: an attribute, its type, and the varying that carries it.
const VARYINGS = {
  FC_LIGHTMAP: ['fcLightmapUv', 'vec2', 'fcLightmapAt'],
  FC_VERTEX_LIGHT: ['fcLight', 'vec4', 'fcVertexLight'],
  FC_DECAL: ['fcDecalAt', 'vec4', 'fcInDecal'],
};

const SKY_VERTEX = /* glsl */ `
varying vec3 fcRay;
void main() {
  vec4 near = inverse(projectionMatrix) * vec4(position.xy, 0.0, 1.0);
  fcRay = (isOrthographic ? vec3(0.0, 0.0, -1.0) : near.xyz / near.w) * mat3(viewMatrix);
  #ifdef USE_REVERSED_DEPTH_BUFFER
    gl_Position = vec4(position.xy, 0.0, 1.0);
  #else
    gl_Position = vec4(position.xy, 1.0, 1.0);
  #endif
}`;

const SKY_FRAGMENT = /* glsl */ `
varying vec3 fcRay;
void main() {
  vec3 direction = fc_scene_direction(fcRay), color = fc_background(direction);
  #ifdef FC_FOG
    color = fc_through_air(color, fc_scene_point(cameraPosition), direction, 1e7, gl_FragCoord.xy);
  #endif
  gl_FragColor = vec4(fc_in_view(color, vec3(0.0)), 1.0);
  #include <tonemapping_fragment>
  #include <colorspace_fragment>
}`;

function before(source, anchor, text) {
  if (!source.includes(anchor)) throw new Error(`Footcandle does not know the shaders of three.js r${THREE.REVISION}: they have no "${anchor}".`);
  return source.replace(anchor, () => `${text}\n${anchor}`);
}

export class WebGLShading {
  #parts;
  #defines;
  #uniforms;
  #valuesTexture;
  #shading;
  /** The text that tells our lamps apart among three.js's lights, once a frame has been drawn. */
  #lampConstants;
  #materials = new Set();
  #panes = new Panes();

  static suits(renderer) {
    return !!renderer.isWebGLRenderer;
  }

  static extraTextures(values, renderer) {
    return Number(!fitsUniforms(values, renderer));
  }

  constructor(parts, renderer) {
    const { values, grids, lightmaps, reflections, lamps, fog, display } = (this.#parts = parts);
    if (!fitsUniforms(values, renderer)) this.#valuesTexture = recordTexture(values.length);
    const counts = { probe: reflections.probes.length, term: lightmaps.mix.terms.length };
    this.#shading = unrolled(shading, counts);
    this.#defines = {
      FC_VALUES: !this.#valuesTexture && values.length,
      FC_FOG: fog.isUsed,
      FC_SLIDES: !!lamps.slides,
      FC_HAS_AREAS: `${lamps.hasAreas}`,
      FC_HAS_WORLD_PICTURE: `${reflections.hasWorldPicture}`,
      FC_PROBES_ARE_AUTOMATIC: `${reflections.areAutomatic}`,
      FC_FIRST_PROBE: reflections.first,
      FC_PROBE_COUNT: counts.probe,
      FC_FIRST_TERM: lightmaps.firstTerm,
      FC_TERM_COUNT: counts.term,
    };
    this.#uniforms = {
      fcValues: { value: this.#valuesTexture ?? values.data },
      fcRecords: { value: grids.texture },
      fcPanoramas: { value: reflections.texture },
      fcSlides: { value: lamps.slides?.texture },
      fcSky: { value: null },
      fcSecondSky: { value: null },
      fcWhiteBalance: { get value() { return display.whiteBalance; } },
      fcStops: { get value() { return display.stops; } },
      fcViewTable: { get value() { return display.table; } },
    };
  }

  toneMapping() {
    return this.#parts.display.toneMapping;
  }

  /** The table stands in for the tone mapping that `configure` chose, and gives way to any other. */
  #shared({ toneMapping }) {
    const { display } = this.#parts;
    const shown = display.table && toneMapping === display.toneMapping ? 'fcShown(color * toneMappingExposure)' : 'toneMapping(fcWhiteBalance * color)';
    return `${HOOKS}${this.#shading}${DISPLAY}\n#define toneMapping(color) ${shown}\n`;
  }

  /** `renderer.compile` asks before any frame. */
  #knownLamps() {
    const { lamps, anchor } = this.#parts;
    return this.#lampConstants ?? lampConstants(lamps, rootOf(anchor), new THREE.Layers());
  }

  #patched(material, defines, patch) {
    material.defines = { ...material.defines, ...this.#defines, ...defines };
    const { onBeforeCompile, onBeforeRender, customProgramCacheKey } = material;
    material.onBeforeRender = (renderer, scene, camera, ...rest) => {
      this.#panes.trim(renderer, scene, camera);
      onBeforeRender.call(material, renderer, scene, camera, ...rest);
    };
    const ownKey = customProgramCacheKey.call(material);
    material.customProgramCacheKey = () => `${ownKey} Footcandle ${this.#parts.display.table ? this.#parts.display.toneMapping : ''} ${patch && this.#knownLamps()}`;
    material.onBeforeCompile = (shader, renderer) => {
      onBeforeCompile.call(material, shader, renderer);
      Object.assign(shader.uniforms, this.#uniforms);
      shader.fragmentShader = before(shader.fragmentShader, 'void main() {', this.#shared(shader));
      patch?.(shader);
    };
    return material;
  }

  material(source, { page, hasVertexLight, decal, faceted, options }) {
    const defines = { FC_LIGHTMAP: !!page, FC_DIRECTION: !!page?.hasDirection, FC_MASK: !!page?.hasMask, FC_VERTEX_LIGHT: hasVertexLight, FC_DECAL: !!decal, FC_FINISH: finishOf(source) };
    const own = { fcOptions: options, fcBackCosine: faceted ? 0 : 0.4, fcLightmap: page?.light, fcLightmapData: page?.data, fcDecalFades: decal?.fades, fcDecalFar: decal?.far };
    const { onBeforeCompile, customProgramCacheKey } = source;
    const material = Object.assign(source.clone(), { onBeforeCompile, customProgramCacheKey, defines: { ...source.defines } });
    this.#materials.add(material);
    material.addEventListener('dispose', () => this.#materials.delete(material));
    return this.#patched(material, defines, (shader) => {
      if (material.transmission > 0) this.#panes.watch(material, shader.uniforms);
      for (const [name, value] of Object.entries(own)) shader.uniforms[name] = { value };
      shader.vertexShader = before(before(shader.vertexShader, 'void main() {', 'uniform float fcBackCosine;'), '#include <shadowmap_vertex>', SEEN_SIDE);
      for (const [, [attribute, type, varying]] of Object.entries(VARYINGS).filter(([define]) => defines[define])) {
        const declared = before(shader.vertexShader, 'void main() {', `attribute ${type} ${attribute};\nvarying ${type} ${varying};`);
        shader.vertexShader = before(declared, '#include <begin_vertex>', `${varying} = ${attribute};`);
      }
      // The world is in our panoramas, so the scene's environment must not light it again.
      shader.fragmentShader = `#undef USE_ENVMAP\n${before(shader.fragmentShader, 'void main() {', this.#knownLamps() + SURFACE)}`;
      for (const [name, text] of Object.entries(ANCHORS)) shader.fragmentShader = before(shader.fragmentShader, `#include <${name}>`, text);
    });
  }

  skyMaterial() {
    return this.#patched(new THREE.ShaderMaterial({ vertexShader: SKY_VERTEX, fragmentShader: SKY_FRAGMENT }), { FC_SKY: true, FC_FINISH: 0 });
  }

  update(scene, camera) {
    const { lamps, sky, values } = this.#parts, { fcSky, fcSecondSky } = this.#uniforms, constants = lampConstants(lamps, scene, camera.layers);
    for (const material of this.#materials) {
      if (constants !== this.#lampConstants || material.defines.FC_FINISH !== finishOf(material)) material.needsUpdate = true;
      material.defines.FC_FINISH = finishOf(material);
    }
    this.#lampConstants = constants;
    this.#panes.startFrame();
    [fcSky.value, fcSecondSky.value] = sky.textures;
    this.#valuesTexture?.image.data.set(values.data);
    if (this.#valuesTexture) this.#valuesTexture.needsUpdate = true;
  }

  dispose() {
    this.#valuesTexture?.dispose();
  }
}
