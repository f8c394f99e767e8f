// Seeded random schemas, each with values that come close to fitting it.
import { samples } from './chosen.mjs';

const SCALARS = [undefined, null, true, false, '', 'a', 'b', ' Ab ', 'abcd', '12', 0, 1, -3, 2.5, 40];
const STRING_CHECKS = ['min(2)', 'max(3)', 'length(1)', 'trim()', 'toUpperCase()', 'regex(/^a/)', 'includes("b")', 'email()',
  'min(4, {abort: true})'];
const NUMBER_CHECKS = ['int()', 'min(1)', 'max(10, "too much")', 'positive()', 'multipleOf(2)', 'lt(0, {abort: true})'];
const WRAPPERS = ['optional()', 'nullable()', 'nullish()', 'default("a")', 'default(() => 1)', 'describe("Label")',
  'refine(Boolean)', 'refine((v) => v !== "a", {message: "not a", path: ["p"]})', 'transform((v) => [v])',
  'transform(() => undefined)', 'pipe(z.coerce.string().max(2))', 'pipe(z.any().optional())',
  'superRefine((v, c) => { if (!v) c.addIssue({message: "falsy"}); })'];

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

  const leaves = [
    () => [`z.${pick(['', 'coerce.'])}string()${chain(STRING_CHECKS, 3)}`, scalar('string')],
    () => [`z.${pick(['', 'coerce.'])}number()${chain(NUMBER_CHECKS, 3)}`, scalar('number')],
    () => [pick(['z.boolean()', 'z.any()', 'z.enum(["a", "b"])', 'z.literal(1)']), scalar()],
  ];
  const branches = [
    (a) => [`z.array(${a.source})${chain(['min(1)', 'max(2)', 'length(2)'], 2)}`, () => upTo(3, a.value)],
    (a, b) => [`z.${pick(['object', 'strictObject', 'looseObject'])}({a: ${a.source}, b: ${b.source}})`,
      () => entries(['a', 'b', pick(['a', 'c'])], (key) => (key === 'a' ? a : b).value())],
    (a) => [`z.record(${pick(['z.string()', 'z.string().max(1)', 'z.enum(["a", "b"])'])}, ${a.source})`,
      () => entries(['a', 'b', pick(['a', 'cc'])], a.value)],
    (a, b) => [`z.union([${a.source}, ${b.source}])`, () => pick([a, b]).value()],
    (a) => [`z.preprocess((v) => v ?? "a", ${a.source})`, a.value],
  ];
  const schema = (depth) => {
    const [source, value] = depth > 0 && below(4) > 0 ? pick(branches)(schema(depth - 1), schema(depth - 1)) : pick(leaves)();
    return { source: source + chain(WRAPPERS, 2), value: () => (below(6) > 0 ? value() : pick(SCALARS)) };
  };
  const mutate = (text) => {
    const at = below(text.length + 1);
    return text.slice(0, at) + pick(['', '', ...'0129afAg.:-_/@=+ ']) + text.slice(at + below(2));
  };

  return [
    ...Array.from({ length: count }, () => schema(2)).map(({ source, value }) => [source, [value(), value(), value()]]),
    ...Object.entries(samples).map(([format, texts]) =>
      [`z.${format}()`, Array.from({ length: count / 10 }, () => mutate(pick(texts)))]),
  ];
}
