// Seeded random schemas, each with values that come close to fitting it.
import { samples, urls } from './chosen.mjs';

const SCALARS = [undefined, null, true, false, '', 'a', 'b', ' Ab ', 'abcd', '12', 'yes', 'OFF', 'a@b.co', '😀', 0, 1, -3, 2.5, 40, 2 ** 53];
const WORDINGS = ['"own words"', '{message: "own words"}', '{error: () => undefined}', '{error: ""}',
  '{error: (i) => [i.code, typeof i.input, i.path, i.message, i.minimum, i.expected, i.origin, i.continue].join()}'];
const STRING_CHECKS = ['min(2, W)', 'max(3, W)', 'length(1)', 'trim()', 'toUpperCase()', 'regex(/^a/, W)', 'includes("b")', 'lowercase(W)',
  'startsWith("a")', 'endsWith("b", W)', 'nonempty()', 'min(4, {abort: true})', 'superRefine((v, c) => { c.value = v + "b"; })'];
const NUMBER_CHECKS = ['int(W)', 'min(1)', 'max(10, W)', 'positive()', 'multipleOf(2, W)', 'lt(0, {abort: true})', 'overwrite((n) => n * 2)'];
const ARRAY_CHECKS = ['min(1, W)', 'max(2, W)', 'length(2)', 'max(1, {abort: true})', 'refine((v) => v.length !== 3)'];
const OBJECT_METHODS = ['partial()', 'partial({a: true})', 'required()', 'required({b: true, a: false})', 'pick({b: true, a: true})',
  'omit({a: true})', 'strict()', 'strip()', 'loose()', 'catchall(z.number().optional())', 'extend({c: z.string().default("c")})',
  'extend({a: z.any()})', 'safeExtend({a: z.any()})', 'merge(z.strictObject({b: z.any()}))', 'refine((o) => o.a !== 1)',
  'merge(z.object({c: z.any().optional()}).refine((o) => !o.c))'];
const WRAPPERS = ['optional()', 'optional()', 'nullable()', 'nullish()', 'default("a")', 'default(() => 1)', 'describe("Label")',
  'prefault("ab")', 'prefault(() => 2)', 'catch("caught")', 'catch(undefined)', 'catch((c) => [c.input, c.error.issues.length])',
  'readonly()', 'nonoptional(W)', 'brand()', 'meta({id: "id", title: "Title"})',
  'refine(Boolean, W)', 'refine((v) => v !== "a", {message: "not a", path: ["p"], params: {n: 1}})', 'refine(Boolean, {abort: true})',
  'transform((v) => [v])', 'transform(() => undefined)', 'transform((v, c) => { if (!v) c.addIssue({}); c.value = 1; return v; })',
  'pipe(z.coerce.string().max(2))', 'pipe(z.any().optional())', 'pipe(z.union([z.string(), z.looseObject({})]))',
  'superRefine((v, c) => { if (!v) c.addIssue({message: "falsy"}); })', 'superRefine((v, c) => { c.value = v ?? "set"; })',
  'superRefine((v, c) => { if (v === 1) c.addIssue({code: "too_big", origin: "number", maximum: 0, fatal: true}); })',
  'refine(async (v) => v !== "b")', 'transform(async (v) => v ?? "later")',
  'superRefine(async (v, c) => { if (v === 0) c.addIssue("now"); await null; if (!v) c.addIssue({path: [0]}); })'];

export function randomCases(seed, count) {
  const below = (n) => {
    seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
    return Math.floor((seed / 2 ** 32) * n);
  };
  const pick = (items) => items[below(items.length)];
  const upTo = (most, make) => Array.from({ length: below(most + 1) }, make);
  const chain = (calls, most) => upTo(most, () => `.${pick(calls)}`).join('');
  const scalar = (type) => () => pick(SCALARS.filter((value) => !type || typeof value === type));
  const entries = (keys, make) => Object.fromEntries(keys.filter(() => below(4) > 0).map((key) => [key, make(key)]));

  const worded = (source) => source.replace(/(, )?W\b/g, (_, comma = '') => (below(3) > 0 ? '' : comma + pick(WORDINGS)));
  const fields = (a, b) => () => entries(['a', 'b', pick(['a', 'c'])], (key) => (key === 'a' ? a : b).value());
  const object = (shape) => `z.${pick(['object', 'object', 'strictObject', 'looseObject'])}({${shape}}, W)`;
  const tag = (name) => `z.${pick([`literal("${name}")`, `enum(["${name}", "${name}2"])`])}${chain(['optional()', `default("${name}")`], 1)}`;

  const leaves = [
    () => [`z.${pick(['string', 'string', 'coerce.string', 'email'])}(W)${chain(STRING_CHECKS, 3)}`, scalar('string')],
    () => [`z.${pick(['number', 'coerce.number', 'int'])}(W)${chain(NUMBER_CHECKS, 3)}`, scalar('number')],
    () => [`z.${pick(['boolean(W)', 'any()', 'any()', 'enum(["a", "b"], W)', 'literal(1, W)', 'stringbool(W)', 'null()', 'never()'])}`, scalar()],
  ];
  const branches = [
    (a) => [`z.array(${a.source}, W)${chain(ARRAY_CHECKS, 2)}`, () => upTo(3, a.value)],
    (a, b) => [object(`a: ${a.source}, b: ${b.source}`), fields(a, b)],
    (a, b) => [object(`a: ${a.source}, b: ${b.source}`) + chain(OBJECT_METHODS, 2), fields(a, b)],
    (a) => [`z.record(z.${pick(['string()', 'string().max(1)', 'string().toUpperCase()', 'enum(["a", "b"])', 'literal(["a", 1])'])}, ${a.source}, W)`,
      () => entries(['a', 'b', pick(['a', 'cc', '1'])], a.value)],
    (a, b) => [`z.union([${a.source}, ${b.source}], W)`, () => pick([a, b]).value()],
    (a) => [`z.preprocess((v) => v ?? "a", ${a.source})`, a.value],
    (a, b) => [`z.tuple([${a.source}, ${b.source}]${pick(['', '', ', z.string()'])}, W)`,
      () => [a.value(), b.value(), pick(SCALARS)].slice(0, pick([0, 1, 2, 2, 2, 3]))],
    (a, b) => [`z.discriminatedUnion("k", [${object(`k: ${tag('x')}, a: ${a.source}`)}, ${object(`k: ${tag('y')}, b: ${b.source}`)}], W)`,
      () => ({ ...entries(['k'], () => pick(['x', 'y', 'y2', 1])), ...fields(a, b)() })],
    (a, b) => [`z.intersection(${object(`a: ${a.source}`)}, ${pick([object(`b: ${b.source}`), 'z.record(z.string().max(0), z.any())'])})`,
      fields(a, b)],
    (a, b) => [`${a.source}.and(${pick([a, b]).source})`, a.value],
    (a, b) => [`${a.source}.pipe(${b.source})`, () => pick([a, b]).value()],
  ];
  const schema = (depth) => {
    const [source, value] = depth > 0 && below(4) > 0 ? pick(branches)(schema(depth - 1), schema(depth - 1)) : pick(leaves)();
    return { source: source + chain(WRAPPERS, 2), value: () => (below(6) > 0 ? value() : pick(SCALARS)) };
  };
  const mutate = (text) => {
    const at = below(text.length + 1);
    return text.slice(0, at) + pick(['', '', ...'0129afAg.:-_/@=+ \n%[é']) + text.slice(at + below(2));
  };

  // nopy's URL parser is stricter than Node's about punctuation in international host names.
  const url = urls.filter((text) => !text.includes('ü'));

  return [
    ...Array.from({ length: count }, () => schema(1 + below(2)))
      .map(({ source, value }) => [worded(source), Array.from({ length: 4 }, value)]),
    ...Object.entries({ ...samples, url }).map(([format, texts]) =>
      [`z.${format}()`, Array.from({ length: Math.min(count / 10, 400) }, () => mutate(pick(texts)))]),
  ];
}
