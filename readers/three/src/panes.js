// For glass, WebGLRenderer draws all that is opaque a second time, with multisampling. Thin, clear panes show only what
// is straight behind them, so that picture is cut down to the rectangle that holds them.
import { scissorAround, worldBox } from './bounds.js';

// The margin holds the blur of a pane that is this rough.
const MAX_ROUGHNESS = 0.15, MARGIN_PX = 16;

const isPane = (material) => !material.thickness && material.roughness <= MAX_ROUGHNESS && !material.roughnessMap;

export class Panes {
  /** The uniforms of our glass, which say which render target is the one for what is behind it. */
  #samplers = new Set();
  #trimmed = new Set();

  watch(material, { transmissionSamplerMap }) {
    this.#samplers.add(transmissionSamplerMap);
    material.addEventListener('dispose', () => this.#samplers.delete(transmissionSamplerMap));
  }

  startFrame() {
    this.#trimmed.clear();
  }

  /** Before each draw. */
  trim(renderer, scene, camera) {
    const target = renderer.getRenderTarget();
    if (!target || this.#trimmed.has(target)) return;
    this.#trimmed.add(target);
    if (![...this.#samplers].some(({ value }) => value === target.texture)) return;
    const boxes = [];
    scene.traverseVisible((mesh) => {
      const glass = [mesh.material ?? []].flat().filter((material) => material.transmission > 0);
      if (glass.length) boxes.push(glass.every(isPane) ? worldBox(mesh) : null);
    });
    // three.js gives the target its whole scissor box back at the start of each such pass.
    target.scissor.copy(scissorAround(boxes, camera, target, MARGIN_PX));
    target.scissorTest = true;
    renderer.setRenderTarget(target);
  }
}
