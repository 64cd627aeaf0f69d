// Draws the shots of devtools/three.py through the reader, and posts each one's pixels or errors back.
import { floatTarget, importThree, isWebGL, job, makeRenderer, readPixels, report } from './three_page.js';

const { width, height, shots } = job, AsyncFunction = (async () => {}).constructor;
let renderer;

async function loadStock(THREE, url) {
  const { GLTFLoader } = await import('three/addons/loaders/GLTFLoader.js'), gltf = await new GLTFLoader().loadAsync(url);
  gltf.scene.traverse((object) => Object.assign(object, { castShadow: true, receiveShadow: true }));
  return { gltf, scene: new THREE.Scene().add(gltf.scene), cameras: gltf.cameras };
}

function canvasPixels() {
  const canvas = new OffscreenCanvas(width, height).getContext('2d');
  canvas.drawImage(renderer.domElement, 0, 0);
  return Float32Array.from(canvas.getImageData(0, 0, width, height).data, (byte) => byte / 255);
}

/** The processor seconds of a frame of each, from each camera: the least of a few rounds, in which they take turns. */
async function race(THREE, rivals) {
  const gl = renderer.getContext(), processorS = async () => (await fetch('/processor_s')).json(), rows = {};
  const mixers = rivals.map(({ scene }) => new THREE.AnimationMixer(scene));
  rivals.forEach(({ gltf }, i) => gltf.animations.forEach((clip) => mixers[i].clipAction(clip).play()));
  const frameS = async (i, name, frames) => {
    const { scene, cameras } = rivals[i], start = await processorS();
    const camera = Object.assign(cameras.find((own) => own.name === name), { aspect: width / height });
    camera.updateProjectionMatrix();
    for (let frame = 1; frame <= frames; frame++) {
      mixers[i].update(1 / 60);
      renderer.render(scene, camera);
      gl.readPixels(0, 0, 1, 1, gl.RGBA, gl.UNSIGNED_BYTE, new Uint8Array(4));
    }
    return ((await processorS()) - start) / frames;
  };
  for (const { name } of rivals[0].cameras) {
    rows[name] = rivals.map(() => Infinity);
    // The first round compiles the shaders.
    for (const frames of [1, 2, 2]) {
      for (const i of rivals.keys()) rows[name][i] = Math.min(rows[name][i], await frameS(i, name, frames));
    }
  }
  return JSON.stringify(rows);
}

async function draw(url, shot) {
  const [THREE, reader] = await Promise.all([importThree(), import(isWebGL ? '/reader/footcandle.js' : '/reader/webgpu.js')]);
  renderer ??= await makeRenderer(THREE);
  renderer.setSize(width, height);
  let lighting = await reader.loadFootcandle(url, renderer);
  if (shot.state) lighting.setState(shot.state);
  for (const [name, dimmer] of Object.entries(shot.groups ?? {})) lighting.setGroup(name, dimmer);
  if (shot.ball) {
    const material = new THREE.MeshStandardMaterial({ color: new THREE.Color(0.8, 0.8, 0.8), roughness: 1 });
    const ball = lighting.adopt(new THREE.Mesh(new THREE.SphereGeometry(shot.ball[3]), material));
    ball.position.fromArray(shot.ball);
    lighting.scene.add(ball);
  }
  lighting = (await new AsyncFunction('THREE', 'reader', 'lighting', 'renderer', 'url', shot.script ?? '')(THREE, reader, lighting, renderer, url)) ?? lighting;
  if (shot.stock) return race(THREE, [lighting, await loadStock(THREE, url.replace(/[^/]*$/, encodeURIComponent(shot.stock)))]);
  const camera = lighting.cameras.find(({ userData }) => userData.footcandle_id === shot.camera) ?? lighting.camera;
  camera.aspect = width / height;
  camera.updateProjectionMatrix();
  if (shot.time_s !== null) {
    const mixer = new THREE.AnimationMixer(lighting.scene);
    lighting.gltf.animations.forEach((clip) => mixer.clipAction(clip).play());
    mixer.setTime(shot.time_s);
  }
  // WebGPURenderer draws each shadow map once in a frame of the browser's.
  await new Promise(requestAnimationFrame);
  const target = shot.shown ? null : floatTarget(THREE, width, height);
  renderer.setRenderTarget(target);
  try {
    renderer.render(lighting.scene, camera);
    // A render target gets no tone mapping, and so no exposure.
    return target ? (await readPixels(renderer, target)).map((value) => value * renderer.toneMappingExposure) : canvasPixels();
  } finally {
    renderer.setRenderTarget(null);
    target?.dispose();
  }
}

for (const [number, shot] of shots.entries()) await report(() => draw(`/${number}/${encodeURIComponent(shot.name)}`, shot));
