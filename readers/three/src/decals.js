// Decals, as meshes cut from their receivers. They keep the receiver's lightmap or vertex light, and follow it as it moves.
import * as THREE from 'three';
import { NITS_PER_UNIT, WHITE, matrixOf } from './tables.js';

/** The part of a polygon that lies inside the cube from -1 to 1. Each corner is a list that starts with its place. */
function clipped(polygon) {
  for (let face = 0; face < 6; face++) {
    const beyond = (corner) => corner[face >> 1] * (face & 1 ? 1 : -1) - 1;
    polygon = polygon.flatMap((corner, i, all) => {
      const next = all[(i + 1) % all.length], here = beyond(corner), there = beyond(next);
      const crossing = here > 0 === there > 0 ? [] : [corner.map((value, k) => THREE.MathUtils.lerp(value, next[k], here / (here - there)))];
      return here > 0 ? crossing : [corner, ...crossing];
    });
  }
  return polygon;
}

/** Null if it misses. `fromMesh` takes the mesh's own space to the decal's cube. */
function cut(source, fromMesh, facingOf, { uv_scale = [1, 1], uv_offset = [0, 0] }, leastCosine) {
  const names = Object.keys(source.attributes).filter((name) => ['position', 'normal', 'fcLightmapUv'].includes(name) || name.startsWith('_light'));
  const attributes = names.map((name) => source.attributes[name]), { position, normal } = source.attributes;
  const places = Array.from({ length: position.count }, (_, i) => new THREE.Vector3().fromBufferAttribute(position, i).applyMatrix4(fromMesh));
  const cube = new THREE.Box3().expandByPoint(new THREE.Vector3()).expandByScalar(1), box = new THREE.Box3(), corners = [];
  for (let first = 0; first < (source.index ?? position).count; first += 3) {
    const vertices = [0, 1, 2].map((k) => source.index?.getX(first + k) ?? first + k), points = vertices.map((i) => places[i]);
    if (!cube.intersectsBox(box.setFromPoints(points))) continue;
    const cosines = vertices.map((i) => facingOf(new THREE.Vector3().fromBufferAttribute(normal, i)));
    if (Math.max(...cosines) <= leastCosine) continue;
    const numbers = (i) => attributes.flatMap((own) => Array.from({ length: own.itemSize }, (_, k) => own.getComponent(i, k)));
    const polygon = clipped(vertices.map((i, k) => [...points[k], cosines[k], ...numbers(i)]));
    for (let k = 2; k < polygon.length; k++) corners.push(polygon[0], polygon[k - 1], polygon[k]);
  }
  if (!corners.length) return null;
  const geometry = new THREE.BufferGeometry(), set = (name, size, of) => geometry.setAttribute(name, new THREE.Float32BufferAttribute(corners.flatMap(of), size));
  // Rounding must not put a corner outside the cube.
  set('fcDecalAt', 4, ([x, y, z, cosine]) => [x, y, 0.999 * z, cosine]);
  set('uv', 2, ([x, y]) => [uv_offset[0] + (uv_scale[0] * (x + 1)) / 2, 1 - uv_offset[1] - (uv_scale[1] * (y + 1)) / 2]);
  let start = 4;
  attributes.forEach(({ itemSize }, i) => set(names[i], itemSize, ((from) => (corner) => corner.slice(from, from + itemSize))((start += itemSize) - itemSize)));
  return geometry;
}

async function readMaps(files, { maps = {}, options = {} }) {
  const read = async ([kind, name]) => {
    const colorSpace = kind === 'albedo' || kind === 'emission' ? THREE.SRGBColorSpace : THREE.NoColorSpace;
    const wrap = options.uv_scale || options.uv_offset ? THREE.RepeatWrapping : THREE.ClampToEdgeWrapping;
    return [kind, Object.assign(new THREE.Texture(await files.bitmap(name)), { colorSpace, flipY: false, wrapS: wrap, wrapT: wrap, needsUpdate: true })];
  };
  return Object.fromEntries(await Promise.all(Object.entries(maps).map(read)));
}

/** With no map of its own for them, it has the receiver's roughness and metal. */
function materialOf(options, { albedo = null, emission = null, normal = null, orm = null }, receiver, alpha) {
  const { normal_strength = 1 } = options;
  return new THREE.MeshStandardMaterial({
    color: new THREE.Color(...(options.tint ?? WHITE)),
    map: albedo,
    emissive: new THREE.Color(...(options.emission_color ?? WHITE)),
    emissiveIntensity: (options.emission_nits ?? 0) / NITS_PER_UNIT / alpha,
    emissiveMap: emission,
    normalMap: normal,
    normalScale: new THREE.Vector2(normal_strength, -normal_strength),
    roughnessMap: orm,
    metalnessMap: orm,
    roughness: orm ? 1 : (receiver.roughness ?? 1),
    metalness: orm ? 1 : receiver.metalnessMap ? 0 : (receiver.metalness ?? 0),
    userData: receiver.userData,
    transparent: true,
    depthWrite: false,
    polygonOffset: true,
    polygonOffsetFactor: -2,
    polygonOffsetUnits: -2,
  });
}

/**
 * Hangs each decal on its receivers, which are pairs of a mesh and its options, and returns the new meshes.
 * Each has `fades` and `far` in its `userData.decal`, as common/decals.glsl takes them.
 */
export async function addDecals(files, entries, receivers, sceneFromWorld) {
  const decals = Object.values(entries).sort((a, b) => (a.options?.sort_order ?? 0) - (b.options?.sort_order ?? 0));
  const maps = await Promise.all(decals.map((entry) => readMaps(files, entry)));
  return decals.flatMap(({ name, matrix, options = {}, receiver_set }, number) => {
    const { angle_begin_deg = 55, angle_end_deg = 80, edge_fade = 0, opacity = 1, albedo_mix = 1, fade_begin_m, fade_length_m = 10 } = options;
    const [gone, whole] = [angle_end_deg, angle_begin_deg].map((degrees) => Math.cos(THREE.MathUtils.degToRad(degrees)));
    // It is blended over its receiver, so it cannot glow with no cover at all.
    const alpha = Math.max(albedo_mix, 0.02), cube = matrixOf(matrix), axis = new THREE.Vector3().setFromMatrixColumn(cube, 2).normalize();
    const decal = { fades: [Math.min(gone, whole - 1e-4), whole, edge_fade, opacity * alpha], far: [fade_begin_m || 1e9, fade_length_m] };
    const reach = new THREE.Box3().expandByPoint(new THREE.Vector3()).expandByScalar(1).applyMatrix4(cube), fromScene = cube.clone().invert();
    return receivers.flatMap(([mesh, { receives_decals = true, camera = true, unlit_by = [] }]) => {
      if (!receives_decals || !camera || unlit_by.includes(receiver_set) || mesh.isInstancedMesh || mesh.isSkinnedMesh) return [];
      const placed = sceneFromWorld.clone().multiply(mesh.matrixWorld), turn = new THREE.Matrix3().getNormalMatrix(placed);
      if (!mesh.geometry.boundingBox) mesh.geometry.computeBoundingBox();
      if (!reach.intersectsBox(mesh.geometry.boundingBox.clone().applyMatrix4(placed))) return [];
      const geometry = cut(mesh.geometry, placed.premultiply(fromScene), (normal) => normal.applyNormalMatrix(turn).dot(axis), options, decal.fades[0]);
      if (!geometry) return [];
      const piece = new THREE.Mesh(geometry, materialOf(options, maps[number], mesh.material, alpha));
      mesh.add(Object.assign(piece, { name, renderOrder: number + 1, userData: { decal } }));
      return [piece];
    });
  });
}
