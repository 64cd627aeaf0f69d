// Writes generated/: the shared shading and this package's own, as GLSL text and as nodes; and the sidecar's rules.
import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { toNodes } from './to-nodes.js';

const COMMON = ['math', 'grids', 'lightmaps', 'lobe_fits', 'probes', 'lamps', 'decals', 'fog', 'display'];
const common = (name) => `../common/${name}.glsl`, own = (name) => `src/shading/${name}.glsl`;
const at = (path) => new URL(`../${path}`, import.meta.url);

const paths = [...COMMON.map(common), own('values'), own('panoramas'), common('ambient'), own('direct'), own('air')];
const glsl = paths.map((path) => readFileSync(at(path), 'utf8').replace(/ *\/\/.*\n/g, '')).join('\n');
const constants = [...glsl.matchAll(/^const (?:int|float) FC_(\w+) = (.+);/gm)].map(([, name, value]) => `export const ${name} = ${value};\n`);

mkdirSync(at('generated'), { recursive: true });
writeFileSync(at('generated/glsl.js'), `export default ${JSON.stringify(glsl)};\n`);
writeFileSync(at('generated/nodes.js'), toNodes(glsl));
writeFileSync(at('generated/constants.js'), constants.join(''));
writeFileSync(at('generated/rules.js'), `export default ${readFileSync(at('../common/sidecar_rules.json'), 'utf8')}`);
copyFileSync(at('../LICENSE'), at('LICENSE'));
