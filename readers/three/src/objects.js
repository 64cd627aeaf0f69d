// The glTF's objects.
import * as THREE from 'three';

// A larger mesh would take too long to test.
const MAX_SOLID_TRIANGLES = 20000;

/** The sidecar's key for an object. The meshes of a node with several materials are its children. */
export function idOf(object) {
  return object ? (object.userData.footcandle_id ?? idOf(object.parent)) : undefined;
}

/** Without normals, three.js cannot lift a point off its own shadow. */
export function giveFlatNormals(meshes) {
  const flattened = new Map();
  for (const mesh of meshes.filter(({ geometry }) => !geometry.hasAttribute('normal'))) {
    const { geometry } = mesh;
    if (!flattened.has(geometry)) flattened.set(geometry, geometry.index ? geometry.toNonIndexed() : geometry).get(geometry).computeVertexNormals();
    mesh.geometry = flattened.get(geometry);
  }
}

/** Whether each triangle has one normal all over. */
export function isFaceted({ index, attributes: { normal } }) {
  for (let corner = 0; normal && corner < (index ?? normal).count; corner++) {
    const [own, first] = [corner, corner - (corner % 3)].map((i) => index?.getX(i) ?? i);
    if (normal.getX(own) * normal.getX(first) + normal.getY(own) * normal.getY(first) + normal.getZ(own) * normal.getZ(first) < 0.98) return false;
  }
  return true;
}

/** Whether every edge has a twin that runs the other way, and every shell faces outwards. */
export function isSolid({ index, attributes: { position } }) {
  const corners = (index ?? position).count;
  if (corners > 3 * MAX_SOLID_TRIANGLES) return false;
  const points = Array.from({ length: position.count }, (_, i) => new THREE.Vector3().fromBufferAttribute(position, i)), firsts = new Map();
  // Each vertex stands for the first that has its place.
  const welded = points.map(({ x, y, z }, i) => firsts.get(`${x} ${y} ${z}`) ?? (firsts.set(`${x} ${y} ${z}`, i), i));
  const shells = [...welded], edges = new Map(), volumes = new Float64Array(points.length), across = new THREE.Vector3();
  const shellOf = (i) => {
    while (shells[i] !== i) i = shells[i] = shells[shells[i]];
    return i;
  };
  for (let corner = 0; corner < corners; corner += 3) {
    const [a, b, c] = [0, 1, 2].map((k) => welded[index?.getX(corner + k) ?? corner + k]);
    for (const [from, to] of [[a, b], [b, c], [c, a]]) {
      const edge = Math.min(from, to) * points.length + Math.max(from, to);
      edges.set(edge, (edges.get(edge) ?? 0) + Math.sign(to - from));
      shells[shellOf(to)] = shellOf(from);
    }
    volumes[a] += points[a].dot(across.crossVectors(points[b], points[c]));
  }
  const shellVolumes = new Float64Array(points.length);
  volumes.forEach((volume, i) => (shellVolumes[shellOf(i)] += volume));
  return [...edges.values()].every((balance) => balance === 0) && shellVolumes.every((volume) => volume >= 0);
}

export function findAll(root, test) {
  const found = [];
  root.traverse((object) => test(object) && found.push(object));
  return found;
}

export function rootOf(object) {
  return object.parent ? rootOf(object.parent) : object;
}
