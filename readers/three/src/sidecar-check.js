// Checks a sidecar by the rules of readers/common.
import RULES from '../generated/rules.js';

const typeOf = (value) => (Array.isArray(value) ? 'list' : value === null ? 'null' : typeof value);

function fits(value, { values, least = -Number.MAX_VALUE, most = Number.MAX_VALUE, whole, length = value.length }) {
  if (typeof value === 'number') return value >= least && value <= most && (!whole || Number.isInteger(value));
  return value.length === length && (!values || values.includes(value));
}

/** Throws at the first fault. It takes out each key that is null, which stands for the default. */
export function checkSidecar(value, options = ['Sidecar'], place = '$') {
  const rules = options.map((own) => (typeof own === 'string' ? RULES[own] : own)), rule = rules.find(({ type }) => type === typeOf(value));
  if (!rule || !fits(value, rule)) throw new Error(`${place} must be ${rules.map(({ says }) => says).join(', or ')}, but is ${JSON.stringify(value).slice(0, 40)}`);
  if (rule.type === 'list') value.forEach((item, i) => checkSidecar(item, rule.items[i] ?? rule.items.at(-1), `${place}[${i}]`));
  if (rule.type !== 'object') return;
  for (const [key, item] of Object.entries(value)) {
    if (item === null) delete value[key];
    else if (rule.each || Object.hasOwn(rule.fields, key)) checkSidecar(item, rule.each ?? rule.fields[key], `${place}.${key}`);
  }
  for (const key of rule.required ?? []) if (!(key in value)) throw new Error(`${place}.${key} is missing`);
}
