// Runs a case through one implementation of zod's interface: a line for the schema, then one for each value.
import { chosen } from './chosen.mjs';
import { randomCases } from './random.mjs';

const text = (value) => JSON.stringify(value, (_, part) => {
  if (typeof part === 'number' && !Number.isFinite(part)) return `<${part}>`;
  return part === undefined ? '<undefined>' : part;
});

/** What nopy reads from a schema without parsing anything. */
function outline(schema) {
  if (!schema) return undefined;
  const { def, description } = schema;
  const { type, defaultValue, entries, values, coerce } = def;
  return {
    type, description, defaultValue, entries, values, coerce,
    parts: [def.innerType, def.in, def.out, def.element, def.keyType, def.valueType, ...(def.options ?? [])].map(outline),
    shape: schema.shape && Object.entries(schema.shape).map(([key, field]) => [key, outline(field)]),
  };
}

async function attempt(parse) {
  try {
    const { success, data, error } = await parse();
    // As in a deploy, a key that holds undefined counts as missing.
    if (success) return `accepts as ${data === undefined ? 'undefined' : JSON.stringify(data)}`;
    return `refuses with ${text(error.issues.map(({ path, code, message }) => [path, code, message]))}`;
  } catch (error) {
    return `throws ${error.message}`;
  }
}

// zod takes a fraction for a prefix length, as in ::1/0.4. The built-in module does not.
const isZodFault = (source, value) => source === 'z.cidrv6()' && /\/\d+\.\d+$/.test(value);

export const cases = [...chosen, ...randomCases(1, 500)];

export async function observe(z, [source, values]) {
  const schema = new Function('z', `return ${source}`)(z);
  const lines = [`${source} is ${JSON.stringify(outline(schema))}`];
  for (const value of values.filter((candidate) => !isZodFault(source, candidate))) {
    const later = await attempt(() => schema.safeParseAsync(value));
    const now = source.includes('async') ? later : await attempt(() => schema.safeParse(value));
    lines.push(`${source} given ${text(value)} ${later}${now === later ? '' : `, but at once ${now}`}`);
  }
  return lines.join('\n');
}
