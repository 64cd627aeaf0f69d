// Materials for WebGPURenderer: three.js's own node materials, with a lighting model that adds the shading.
import * as tsl from 'three/tsl';
import * as THREE from 'three/webgpu';
import { LEAST_ROUGHNESS } from '../generated/constants.js';
import makeFunctions from '../generated/nodes.js';
import { RECORDS_PER_ROW, recordTexture } from './tables.js';

const { Fn, If, Loop, bool, float, int, mat4, texture, uniform, vec3, vec4 } = tsl;
// The largest uniform buffer that WebGL 2 promises.
const MAX_BUFFER_VALUES = 1024;
const TONE_MAPPINGS = new Map([
  [THREE.AgXToneMapping, tsl.agxToneMapping],
  [THREE.ACESFilmicToneMapping, tsl.acesFilmicToneMapping],
  [THREE.NeutralToneMapping, tsl.neutralToneMapping],
  [THREE.LinearToneMapping, tsl.linearToneMapping],
]);
// Each export registers its view transform under a number that three.js does not use.
let lastToneMapping = 1000;

/** A hook that reads the entries of a table of records. */
export function entriesOf(table) {
  const node = texture(table);
  return (i) => tsl.textureLoad(node, tsl.ivec2(i.mod(int(RECORDS_PER_ROW)), i.div(int(RECORDS_PER_ROW))));
}

function layersOf(layers) {
  const node = texture(layers);
  // They have no mipmaps, and older releases cannot name a level of a layer.
  return (uv, layer) => node.sample(uv).depth(layer);
}

const pictureOf = (node) => (uv) => node.sample(uv).level(0);
const always = (value) => () => bool(!!value);

/** As the renderer's library converts a material, but with copies of its colours and vectors. */
function asNodeMaterial(source) {
  if (source.isNodeMaterial) return source.clone();
  const material = new (source.isMeshPhysicalMaterial ? THREE.MeshPhysicalNodeMaterial : THREE.MeshStandardNodeMaterial)(), copy = source.clone();
  for (const key in copy) if (!['uuid', 'type', 'id'].includes(key)) material[key] = copy[key];
  return material;
}

/** Changes a physical lighting model. `seen` is filled with what the material's output needs. */
function addLighting(model, fc, lamps, { page, hasVertexLight }, seen) {
  const { start, direct, indirect } = model, options = tsl.materialReference('footcandleOptions', 'vec4');
  const fromView = (direction) => fc.fc_scene_direction(vec4(direction, 0).mul(tsl.cameraViewMatrix).xyz).toVar();
  let position, normal, face, view, distance, baked, live;

  model.isRequired = () => true;

  model.start = (builder) => {
    position = fc.fc_scene_point(tsl.positionWorld).toVar();
    normal = fromView(tsl.normalView);
    face = fromView(tsl.normalViewGeometry);
    face.mulAssign(tsl.select(face.dot(normal).lessThan(0), float(-1), float(1)));
    view = fromView(tsl.positionViewDirection);
    distance = fc.fc_scene_point(tsl.cameraPosition).sub(position).dot(view).toVar();
    baked = fc.fc_vertex_light(vec4(0)).toVar();
    live = mat4(vec4(1), vec4(1), vec4(1), vec4(1)).toVar();
    const own = page ? tsl.attribute('fcLightmapUv', 'vec2').toVar() : hasVertexLight ? tsl.attribute('fcLight', 'vec4').toVar() : null;
    if (own) If(tsl.frontFacing, () => void baked.assign(page ? fc.fc_lightmap_light(own, options.w, face, normal) : fc.fc_vertex_light(own)));
    seen.irradiance.assign(vec3(0));
    start.call(model, builder);
  };

  // For our lamps, three.js's light gives only the shadow.
  model.direct = (light, builder) => {
    const { lightNode } = light, lamp = lamps.byLight.get(lightNode?.light);
    if (!lamp) {
      seen.irradiance.addAssign(light.lightColor.mul(tsl.normalView.dot(light.lightDirection).clamp()));
      direct.call(model, light, builder);
    } else if (lamp.shadow >= 0 && lightNode.shadowNode && builder.object.receiveShadow) {
      live.addAssign(fc.fc_live_shadow(float(lamp.shadow), float(lightNode.shadowNode)));
    }
  };

  model.indirect = (builder) => {
    const { context, context: { reflectedLight } } = builder, highlightRoughness = float(tsl.roughness).add(0).toVar();
    // three.js roughens what curves sharply. That keeps highlights from flickering, but would dull the reflections of thin metal.
    const roughness = float(builder.material.roughnessNode ?? tsl.materialRoughness).clamp(LEAST_ROUGHNESS, 1).toVar();
    // A node is worked out where it is first used, which must not be inside the loop.
    direct.call(model, { lightDirection: tsl.normalView, lightColor: vec3(0), reflectedLight }, builder);
    Loop({ start: int(-1), end: fc.fc_lamp_count(baked).toVar(), type: 'int', name: 'lamp' }, ({ lamp }) => {
      const light = fc.fc_direct_light(lamp, baked, live, position, face, normal).toVar();
      const [toward, color, factors] = [0, 1, 2].map((column) => light.element(int(column)).toVar()), cosine = toward.xyz.dot(normal).toVar();
      If(cosine.mul(fc.fc_largest(color.xyz)).greaterThan(0), () => {
        const own = { directDiffuse: vec3(0).toVar(), directSpecular: vec3(0).toVar() };
        const lightDirection = tsl.cameraViewMatrix.mul(vec4(fc.fc_world_direction(toward.xyz), 0)).xyz.normalize().toVar();
        tsl.roughness.assign(highlightRoughness.max(toward.w));
        direct.call(model, { lightDirection, lightColor: color.xyz, reflectedLight: own }, builder);
        reflectedLight.directDiffuse.addAssign(own.directDiffuse.mul(factors.x));
        reflectedLight.directSpecular.addAssign(own.directSpecular.mul(factors.y));
        seen.irradiance.addAssign(color.xyz.mul(cosine, factors.x));
      });
    });
    tsl.roughness.assign(roughness);
    const grid = fc.fc_surroundings(baked, position, face, view.mul(distance)).toVar();
    const around = fc.fc_indirect_light(baked, grid, position, face, normal, view, roughness, options).toVar(), irradiance = around.element(int(0)).xyz.mul(Math.PI);
    seen.irradiance.addAssign(context.irradiance.add(irradiance));
    // Older releases take the light of an environment apart from the rest.
    (context.iblIrradiance ?? context.irradiance).addAssign(irradiance);
    context.radiance.addAssign(around.element(int(1)).xyz);
    if (model.clearcoat) {
      const coat = fc.fc_indirect_light(baked, grid, position, face, fromView(tsl.clearcoatNormalView), view, tsl.clearcoatRoughness, options).toVar();
      model.clearcoatRadiance.addAssign(coat.element(int(1)).xyz);
    }
    indirect.call(model, builder);
  };
  return model;
}

export class NodeShading {
  #parts;
  #hooks;
  #byPage = new Map();
  #values;
  #valuesTexture;
  #skies;
  #toneMappings = new WeakMap();

  static suits(renderer) {
    return !renderer.isWebGLRenderer;
  }

  static extraTextures(values) {
    return Number(values.length > MAX_BUFFER_VALUES);
  }

  constructor(parts) {
    const { values, grids, lightmaps, reflections, lamps, sky, anchor } = (this.#parts = parts);
    if (values.length > MAX_BUFFER_VALUES) this.#valuesTexture = recordTexture(values.length);
    this.#values = tsl.buffer(values.data, 'vec4', values.length);
    this.#skies = sky.textures.map((picture, number) => texture(number ? picture.clone() : picture));
    this.#hooks = {
      fc_value: this.#valuesTexture ? entriesOf(this.#valuesTexture) : (i) => this.#values.element(i),
      fc_record: entriesOf(grids.texture),
      fc_panorama: layersOf(reflections.texture),
      fc_slide: lamps.slides ? pictureOf(texture(lamps.slides.texture)) : () => vec4(1),
      fc_sky: pictureOf(this.#skies[0]),
      fc_second_sky: pictureOf(this.#skies[1]),
      fc_has_slides: always(lamps.slides),
      fc_has_areas: always(lamps.hasAreas),
      fc_has_world_picture: always(reflections.hasWorldPicture),
      fc_probes_are_automatic: always(reflections.areAutomatic),
      fc_is_rough: always(false),
      fc_is_smooth: always(false),
      fc_first_probe: () => int(reflections.first),
      fc_probe_count: () => int(reflections.probes.length),
      fc_first_term: () => int(lightmaps.firstTerm),
      fc_term_count: () => int(lightmaps.mix.terms.length),
    };
    // With no light at all, older releases skip the lighting model.
    anchor.add(new THREE.AmbientLight(0, 0));
  }

  #functions(page) {
    if (!this.#byPage.has(page)) {
      const data = page?.data && layersOf(page.data);
      const hooks = {
        fc_lightmap: page && layersOf(page.light),
        fc_lightmap_direction: page?.hasDirection ? data : () => vec4(128 / 255, 128 / 255, 128 / 255, 1),
        fc_lightmap_mask: page?.hasMask ? data : () => vec4(1),
        fc_has_mask: always(page?.hasMask),
      };
      this.#byPage.set(page, makeFunctions(tsl, { ...this.#hooks, ...hooks }));
    }
    return this.#byPage.get(page);
  }

  /** WebGPURenderer tone maps the whole frame, so the table is for all that it draws. */
  toneMapping(renderer) {
    if (this.#toneMappings.has(renderer)) return this.#toneMappings.get(renderer);
    const { display } = this.#parts, { fc_view_coordinate } = this.#functions(undefined);
    const shown = (color, exposure) => {
      const balanced = uniform(display.whiteBalance).mul(color), size = display.table?.image.width;
      if (!display.table) return TONE_MAPPINGS.get(display.toneMapping)(balanced, exposure);
      const at = fc_view_coordinate(balanced.mul(exposure), uniform(display.stops)).mul(size - 1).add(0.5).div(size);
      return tsl.sRGBTransferEOTF(tsl.texture3D(display.table, at, 0).rgb);
    };
    renderer.library.addToneMapping(shown, ++lastToneMapping);
    this.#toneMappings.set(renderer, lastToneMapping);
    return lastToneMapping;
  }

  material(source, surface) {
    const material = asNodeMaterial(source), { setupLightingModel, setupOutput } = material, { page, hasVertexLight, decal, options } = surface;
    const fc = this.#functions(page), { lamps, fog } = this.#parts, seen = { irradiance: tsl.property('vec3', 'FootcandleIrradiance') };
    const output = Fn(([color]) => {
      const position = fc.fc_scene_point(tsl.positionWorld).toVar(), alpha = color.a.toVar();
      const view = fc.fc_scene_direction(vec4(tsl.positionViewDirection, 0).mul(tsl.cameraViewMatrix).xyz).toVar();
      const distance = fc.fc_scene_point(tsl.cameraPosition).sub(position).dot(view).toVar();
      if (decal) {
        const [fades, far] = [tsl.materialReference('footcandleFades', 'vec4'), tsl.materialReference('footcandleFar', 'vec2')];
        alpha.mulAssign(fc.fc_decal_alpha(tsl.attribute('fcDecalAt', 'vec4'), fades, far, distance));
      }
      const lit = color.rgb.toVar(), eye = position.add(view.mul(distance));
      const shown = fog.isUsed ? fc.fc_through_air(lit, eye, view.negate(), distance, tsl.screenCoordinate.xy) : lit;
      return vec4(fc.fc_in_view(shown, seen.irradiance), alpha);
    });
    return Object.assign(material, {
      // Materials that are alike share one shader, and three.js tells them apart by their properties.
      footcandleKind: [page?.light.uuid, hasVertexLight, !!decal].join(),
      // three.js updates all the uniforms of a material that has a node, in every frame.
      footcandleValuesNode: this.#values,
      footcandleOptions: options,
      ...(decal && { footcandleFades: new THREE.Vector4(...decal.fades), footcandleFar: new THREE.Vector2(...decal.far) }),
      // The world is in our panoramas, so the scene's environment must not light it again.
      setupEnvironment: () => null,
      setupLightingModel: (builder) => addLighting(setupLightingModel.call(material, builder), fc, lamps, surface, seen),
      setupOutput: (builder, color) => setupOutput.call(material, builder, output(color)),
    });
  }

  skyMaterial() {
    const fc = this.#functions(undefined), material = new THREE.NodeMaterial(), corner = tsl.positionGeometry.xy;
    const farthest = Fn((_, { renderer }) => float(renderer.reversedDepthBuffer ? 0 : 1))();
    const near = tsl.cameraProjectionMatrixInverse.mul(vec4(corner, 0.5, 1)), isOrthographic = tsl.cameraProjectionMatrix.element(int(3)).w.greaterThan(0.5);
    const ray = tsl.varying(vec4(tsl.select(isOrthographic, vec3(0, 0, -1), near.xyz.div(near.w)), 0).mul(tsl.cameraViewMatrix).xyz);
    material.vertexNode = vec4(corner, farthest, 1);
    material.colorNode = Fn(() => {
      const direction = fc.fc_scene_direction(ray).toVar(), color = fc.fc_background(direction).toVar();
      const shown = this.#parts.fog.isUsed ? fc.fc_through_air(color, fc.fc_scene_point(tsl.cameraPosition), direction, float(1e7), tsl.screenCoordinate.xy) : color;
      return vec4(fc.fc_in_view(shown, vec3(0)), 1);
    })();
    return material;
  }

  update() {
    const { values, sky } = this.#parts;
    this.#skies.forEach((node, number) => (node.value = sky.textures[number]));
    this.#valuesTexture?.image.data.set(values.data);
    if (this.#valuesTexture) this.#valuesTexture.needsUpdate = true;
  }

  dispose() {
    this.#valuesTexture?.dispose();
  }
}
