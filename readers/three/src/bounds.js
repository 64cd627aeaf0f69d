// Where meshes are, in the world and in a picture.
import * as THREE from 'three';

const NEAREST_W = 1e-5;

/** A box in the world that holds all of a mesh as it is now, or null if only its shaders can tell. */
export function worldBox(mesh) {
  const { geometry, material, skeleton, matrixWorld } = mesh;
  if (mesh.isInstancedMesh || mesh.isBatchedMesh || geometry.isInstancedBufferGeometry || !mesh.isMesh) return null;
  if (mesh.customDepthMaterial || material.positionNode || material.displacementMap || mesh.morphTargetInfluences) return null;
  // A program that writes to the positions may have left their box behind.
  if (!geometry.boundingBox || (geometry.attributes.position?.data ?? geometry.attributes.position)?.version) geometry.computeBoundingBox();
  if (!skeleton) return geometry.boundingBox.clone().applyMatrix4(matrixWorld);
  // A skinned point lies among the places that its bones would each take it to.
  const outer = matrixWorld.clone().multiply(mesh.bindMatrixInverse), pose = new THREE.Matrix4();
  return skeleton.bones.reduce((box, bone, i) => {
    pose.multiplyMatrices(outer, bone.matrixWorld).multiply(skeleton.boneInverses[i]).multiply(mesh.bindMatrix);
    return box.union(geometry.boundingBox.clone().applyMatrix4(pose));
  }, new THREE.Box3());
}

/** The x, y, width and height of the pixels of a render target in which those boxes can show. A null fills it. */
export function scissorAround(boxes, camera, { width, height }, marginPx) {
  if (boxes.includes(null)) return new THREE.Vector4(0, 0, width, height);
  const toClip = camera.projectionMatrix.clone().multiply(camera.matrixWorldInverse), seen = new THREE.Box2();
  const whole = new THREE.Box2(new THREE.Vector2(), new THREE.Vector2(width, height));
  for (const { min, max } of boxes) {
    const corners = Array.from({ length: 8 }, (_, i) => new THREE.Vector4((i & 1 ? max : min).x, (i & 2 ? max : min).y, (i & 4 ? max : min).z).applyMatrix4(toClip));
    const own = new THREE.Box2(), add = ({ x, y, w }) => own.expandByPoint(new THREE.Vector2(x / w + 1, y / w + 1).multiply(whole.max).multiplyScalar(0.5).round());
    corners.forEach((corner, i) => {
      if (corner.w < NEAREST_W) return;
      add(corner);
      // An edge that passes behind the camera is cut there.
      for (const behind of [1, 2, 4].map((axis) => corners[i ^ axis]).filter(({ w }) => w < NEAREST_W)) {
        add(corner.clone().lerp(behind, (corner.w - NEAREST_W) / (corner.w - behind.w)));
      }
    });
    seen.union(own.expandByScalar(marginPx).intersect(whole));
  }
  return seen.isEmpty() ? new THREE.Vector4(0, 0, 0, 0) : new THREE.Vector4(...seen.min, ...seen.getSize(new THREE.Vector2()));
}
