// Runs a case through one implementation of zod's interface: a line for the schema, then one for each value.
import { chosen } from './chosen.mjs';
import { randomCases } from './random.mjs';

/** JSON that also shows what JSON drops, and which objects are frozen. */
const text = (value) => JSON.stringify(value, (_, part) => {
  if (typeof part === 'number' && !Number.isFinite(part)) return `<${part}>`;
  if (typeof part === 'object' && part && Object.isFrozen(part)) return { '<frozen>': Array.isArray(part) ? [...part] : { ...part } };
  return part === undefined ? '<undefined>' : part;
});

/** What nopy reads from a schema without parsing anything. */
function outline(schema) {
  if (!schema) return undefined;
  const def = schema._parts ?? schema.def;
  const { type, defaultValue, entries } = def;
  const inner = [def.innerType, def.in, def.out, def.element, def.keyType, def.valueType, def.left, def.right, def.rest, def.catchall];
  return {
    type, defaultValue, entries, description: schema.description, meta: schema.meta(), values: entries ? undefined : def.values,
    parts: [...inner, ...(def.options ?? def.items ?? [])].map(outline),
    shape: schema.shape && Object.entries(schema.shape).map(([key, field]) => [key, outline(field)]),
  };
}

/** Every detail of an issue, but for zod's own patterns, which the built-in module refuses to tell. */
function details(issue) {
  const names = Object.keys(issue).filter((name) => name !== 'pattern' || ['regex', 'url'].includes(issue.format));
  const inner = { errors: issue.errors?.map((issues) => issues.map(details)), issues: issue.issues?.map(details) };
  return Object.fromEntries(names.sort().map((name) => [name, inner[name] ?? issue[name]]));
}

/** The two word their own errors differently, so only one that a case throws is quoted. */
const thrown = (error) => `throws ${error.message.startsWith('own ') ? error.message : 'an error'}`;

async function attempt(parse) {
  try {
    const { success, data, error } = await parse();
    return success ? `accepts as ${text(data)}` : `refuses with ${text(error.issues.map(details))}`;
  } catch (error) {
    return thrown(error);
  }
}

export const casesOf = (seed, count) => [...chosen, ...randomCases(seed, count)];

/** A readonly schema freezes its input, so each parse gets a copy. */
function copy(value) {
  if (typeof value !== 'object' || !value) return value;
  return Array.isArray(value) ? value.map(copy) : Object.fromEntries(Object.entries(value).map(([key, part]) => [key, copy(part)]));
}

export async function observe(z, [source, values]) {
  let schema;
  try {
    schema = new Function('z', `return ${source}`)(z);
  } catch (error) {
    return `${source} ${thrown(error)}`;
  }
  const lines = [`${source} is ${JSON.stringify(outline(schema))}`];
  for (const value of values) {
    const later = await attempt(() => schema.safeParseAsync(copy(value)));
    const now = source.includes('async') ? later : await attempt(() => schema.safeParse(copy(value)));
    lines.push(`${source} given ${text(value)} ${later}${now === later ? '' : `, but at once ${now}`}`);
  }
  return lines.join('\n');
}
