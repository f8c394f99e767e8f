// Edge cases: a schema's source, then the values to try it on.
const mixed = [undefined, null, '', 'a', '007', 0, -1.5, NaN, Infinity, true, false, [], [1], {}, { a: 1 }];
const lengths = ['', 'a', 'ab', 'abc', 'abcd', '😀', '😀😀', 'é\u0301', 5, ['a']];
const numbers = [-1, 0, -0, 0.3, 1, 1.5, 2, 3, 4.35, 1e-7, 65535, 65536, 2 ** 53 - 1, 2 ** 53, -(2 ** 53), 1e21, '1'];

/** Valid and nearly valid texts by format; the random cases mutate them. */
export const samples = {
  email: ['a@b.co', "o'neil+x@mail.example.org", "a'@b.co", '.a@b.co', 'a..b@c.de', 'a@b', 'a@b.c', 'a@-b.co',
    'a@b-.co', 'a@b.c0', 'ä@b.de', 'a@b@c.de', 'a@b.co\n', 'a_@1.io'],
  uuid: ['123e4567-e89b-42d3-a456-426614174000', '123E4567-E89B-72D3-B456-426614174000',
    '123e4567-e89b-92d3-a456-426614174000', '123e4567-e89b-42d3-c456-426614174000',
    '00000000-0000-0000-0000-000000000000', 'ffffffff-ffff-ffff-ffff-ffffffffffff',
    'FFFFFFFF-FFFF-FFFF-FFFF-FFFFFFFFFFFF', '123e4567e89b42d3a456426614174000'],
  hostname: ['web-01', 'example.org.', '-a.org', 'a-.org', 'a..b', 'a_b', '', '.', '10.0.0.1', 'a'.repeat(63),
    'a'.repeat(64), `${'a.'.repeat(126)}a`, `${'a.'.repeat(126)}a.`, `${'a.'.repeat(126)}ab`],
  ipv4: ['0.0.0.0', '255.255.255.255', '256.0.0.1', '01.2.3.4', '1.2.3', '1.2.3.4.5', '1.2.3.4 ', '192.0.2.10'],
  ipv6: ['::', '::1', '2001:db8::8a2e:370:7334', '1:2:3:4:5:6:7:8', '1:2:3:4:5:6:7::', '::2:3:4:5:6:7:8',
    '1::2::3', '1:2:3:4:5:6:7', '::ffff:192.0.2.1', '1:2:3:4:5:6:1.2.3.4', '::1.2.3.04', 'fe80::1%eth0', '[::1]',
    '12345::', ':::', '1.2.3.4'],
  cidrv4: ['192.0.2.0/24', '0.0.0.0/0', '1.2.3.4/32', '1.2.3.4/33', '1.2.3.4/08', '1.2.3.4', '1.2.3.4/8/8'],
  cidrv6: ['2001:db8::/32', '::/0', '::1/128', '::1/129', '::1/064', '::1/0.4', '::1/NaN', '::1', '::ffff:1.2.3.4/96'],
  base64: ['', 'YQ==', 'YWI=', 'YWJj', 'YQ', 'Y===', 'YQ= ', 'a+/b', 'a-_b', 'YQ==YQ==', '===='],
  base64url: ['', 'YQ', 'YWI', 'a-_b', 'a+/b', 'YQ==', 'Y'],
  hex: ['', 'abc', 'DEADbeef', '0x1f', 'g'],
  'iso.date': ['2024-02-29', '2023-02-29', '1900-02-29', '2000-02-29', '0000-02-29', '2024-04-31', '2024-13-01',
    '2024-00-10', '2024-1-01', '2024-01-00', '2024-12-31'],
  'iso.time': ['00:00', '23:59:59', '23:59:59.123456', '24:00', '12:60', '12:00:60', '1:00', '12:00Z', '12:00.5'],
  'iso.datetime': ['2024-02-29T12:00:00Z', '2024-02-29T12:00Z', '2024-02-29T12:00:00.5Z', '2024-02-29T12:00:00',
    '2024-02-29T12:00:00+01:00', '2023-02-29T12:00:00Z', '2024-02-29 12:00:00Z'],
};

export const urls = ['http:example.com', 'HTTPS://a.b', 'http:/a.b', 'ftp://a.org', 'https://bücher.example/ä',
  'https://example.org', ' http://Example.org/a b ', 'http://a\nb', 'example.org', 'localhost:80', 'http://',
  'mailto:a@b.co', 'http://[::1]:8080/', 'http://a:99999', 'http://a b', 'postgres://u:p@db:5432/x?ssl=1', '/path', '',
  'file:///etc/hosts', 'git@example.org:a/b.git'];

export const chosen = [
  ...['string', 'number', 'int', 'boolean', 'null', 'any', 'unknown', 'coerce.string', 'coerce.number', 'coerce.boolean']
    .map((type) => [`z.${type}()`, mixed]),
  ...['min(2)', 'max(2)', 'length(2)', 'nonempty()', 'min(3).max(1)', 'min(3, {abort: true}).length(5)']
    .map((check) => [`z.string().${check}`, lengths]),
  ...['int()', 'int().min(1).max(65535)', 'gt(1).lt(3)', 'gte(1).lte(3)', 'positive()', 'nonnegative()', 'negative()',
    'nonpositive()', 'finite()', 'multipleOf(2)', 'multipleOf(0.1)', 'multipleOf(0.05)', 'multipleOf(1e-8)']
    .map((check) => [`z.number().${check}`, numbers]),
  ...Object.entries(samples).map(([format, texts]) => [`z.${format}()`, [...texts, 1]]),
  ...['email', 'uuid', 'ipv4', 'ipv6', 'cidrv4', 'cidrv6', 'base64', 'base64url', 'iso.date', 'iso.time', 'iso.datetime']
    .map((format) => [`z.string().${format.replace('iso.', '')}()`, [samples[format][0], '!']]),
  ['z.url()', urls],
  ['z.string().url().max(20)', urls],
  ['z.url({protocol: /^https$/, hostname: /\\.org$/})', ['https://example.org', 'http://example.org', 'https://example.com']],
  ['z.url({protocol: /^https?$/})', urls],
  ['z.string().url({protocol: /^https?$/, hostname: /\\.org$/}).max(12)', urls],
  ['z.string().superRefine((s, c) => { c.value = s.trim(); }).min(2)', [' a ', ' ab ']],
  ['z.union([z.string().transform(async () => "first"), z.string()])', ['a']],
  ['z.object({a: z.string().refine(async () => true), b: z.string()})', [{ a: 'a', b: 'b' }]],
  ['z.coerce.string()', [{ toString: 1, valueOf: 1 }]],
  ['z.string().min(2)', [{ length: 1 }]],
  ['z.enum({Low: 1, 1: "Low"})', [1, 'Low']],
  ['z.stringbool()', ['true', 'YES', 'Off', '0', '', 'maybe', true]],
  ['z.stringbool({truthy: ["Ja"], falsy: ["Nein"], case: "sensitive", error: "no"})', ['Ja', 'ja', 'Nein', 'true', 1]],
  ['z.number().catch((c) => c.error.issues[0].message + c.input)', [1, 'a']],
  ['z.tuple([z.string(), z.number().optional(), z.number().default(1)])', [[], ['a'], ['a', 1], ['a', 1, 2, 3], 'a']],
  ['z.keyof(z.object({a: z.any(), b: z.any()}))', ['a', 'c']],
  ['z.string().meta({id: "one", title: "Title"}).min(1)', ['a']],
  ['z.string().regex(/^a/g)', ['a', 'a', 'b']],
  ['z.string().startsWith("a").endsWith("z").includes("m")', ['amz', 'az', 'm', '']],
  ['z.string().lowercase()', ['a1', 'aB', 'Ä', 'a\nb']],
  ['z.string().uppercase()', ['A1', 'aB', 'ä']],
  ['z.string().trim().toLowerCase().min(2)', [' AB ', ' A ', 1]],
  ['z.string().min(2).trim().toUpperCase()', [' a ', 'ß']],

  ['z.enum(["a", "b"])', ['a', 'c', 1, undefined, 'toString']],
  ['z.enum({Low: "low", High: "high"})', ['low', 'Low']],
  ['z.enum({Low: 1, High: 2})', [1, 'Low', '1']],
  ['z.enum(["2", "1"])', ['1', 1]],
  ['z.literal("a")', ['a', 'b']],
  ['z.literal([1, true, null])', mixed],
  ['z.array(z.number())', [...mixed, [1, 'a', null]]],
  ['z.string().array().min(2)', [[], ['a'], [1], ['a', 'b'], 'a']],
  ['z.array(z.string()).max(1)', [[], ['a', 'b'], [1], [1, 2]]],
  ['z.array(z.string()).length(1).refine(() => false)', [[], ['a'], [1], ['a', 'b'], [1, 2]]],
  ...['z.object(S)', 'z.strictObject(S)', 'z.looseObject(S)', 'z.object(S).strict().refine(() => false)',
    'z.object(S).passthrough()', 'z.strictObject(S).strip()', 'z.object(S).catchall(z.number())',
    'z.strictObject(S).extend({c: z.number().default(3)})', 'z.object(S).extend({a: z.string()})',
    'z.object(S).refine((o) => o.a > 1, {path: ["a"]}).extend({c: z.any().optional()})',
    'z.object(S).refine(() => false).strict()']
    .map((source) => [source.replace('(S)', '({a: z.number(), b: z.string().optional()})'),
      [{}, { a: 1 }, { a: 1, b: undefined }, { a: 'x', c: 1, d: 'y' }, JSON.parse('{"a":1,"__proto__":{"b":2}}'), [], null]]),
  ...['z.any()', 'z.coerce.string()', 'z.string().optional().transform((s) => s ?? "none")', 'z.string().nullish()',
    'z.string().optional().refine(Boolean)', 'z.string().default("a").optional()', 'z.string().optional().default("a")',
    'z.preprocess((v) => v ?? 1, z.number())', 'z.string().optional().pipe(z.string())', 'z.number().min(5).default(1)',
    'z.number().default(1).refine((n) => n > 5)', 'z.string().default("a").transform((s) => s.length).optional()',
    'z.union([z.number(), z.string().optional()])', 'z.array(z.string()).default(() => ["made"])',
    'z.object({b: z.number().default(1)}).default({})', 'z.nullable(z.optional(z.number()))']
    .map((field) => [`z.object({a: ${field}})`, [{}, { a: undefined }, { a: null }, { a: 'x' }]]),
  ...['z.string(), z.number()', 'z.string().min(2), z.number()', 'z.string().toUpperCase(), z.any()', 'z.number()',
    'z.enum(["a", "b"]), z.number()', 'z.enum(["a", "b"]), z.number().optional()']
    .map((parts) => [`z.record(${parts})`, [{}, { a: 1 }, { a: 1, b: 2 }, { a: 'x', cc: 'y' }, [], 'a']]),
  ['z.union([z.string().min(3), z.number()])', ['a', 'abc', 1, true]],
  ['z.string().min(3).or(z.string().max(0))', ['', 'a']],
  ['z.union([z.string()])', [1]],
  ['z.union([z.object({a: z.number().min(5)}), z.object({b: z.string()})])', [{ a: 1 }, { b: 'x', a: 1 }, {}]],

  ['z.string().transform((s) => s.split(",")).pipe(z.array(z.coerce.number()))', ['1,2', '1,x', 1]],
  ['z.string().min(3).transform((s) => s.length).refine(() => false)', ['a', 'abc']],
  ['z.string().transform((s, c) => { c.addIssue({code: z.ZodIssueCode.custom, message: "no"}); return z.NEVER; })', ['a']],
  ['z.string().refine(() => false, {abort: true}).refine(() => false).min(2)', ['a']],
  ['z.string().superRefine((s, c) => { c.addIssue({message: "1", path: ["x", 0]}); }).refine(() => false)', ['a', 1]],
  ['z.string().superRefine((s, c) => { c.addIssue({message: "1", fatal: true}); }).refine(() => false).min(2)', ['a']],
  ['z.string().superRefine((s, c) => { c.addIssue("1"); c.addIssue({}); }).refine(() => false)', ['a']],
  ['z.string().refine(() => { throw new Error("own error"); })', ['a', 1]],
  ['z.string().refine(async (s) => s === "a", "not a")', ['a', 'b', 1]],
  ['z.string().superRefine(async (s, c) => { await null; c.addIssue({message: s}); })', ['a']],
  ['z.object({a: z.string().transform(async (s) => s.length).pipe(z.number().max(1))})', [{ a: 'a' }, { a: 'ab' }]],
  ['z.string().transform(async () => { throw new Error("own rejection"); })', ['a']],

  ...['"no"', '{message: "no"}', '{error: "no"}', '{error: (i) => `${i.code} ${i.input} ${i.minimum}`}',
    '{error: () => ({message: "no"})}', '{error: () => undefined}']
    .flatMap((words) => ['z.string(W).min(2)', 'z.string("outer").min(2, W)', 'z.number().int(W).min(2, W)', 'z.int(W).min(2)',
      'z.email(W).min(2)', 'z.enum(["b"], W)', 'z.any().refine(() => false, W)', 'z.array(z.null(), W)',
      'z.union([z.null(), z.boolean()], W)', 'z.object({}, W)', 'z.record(z.string(), z.any(), W)', 'z.literal(0, W)']
      .map((source) => [source.replaceAll('W', words), ['a', 1.5]])),
  ['z.string("outer").superRefine((s, c) => c.addIssue({}))', ['a']],
  ['z.string().transform((s) => z.number().parse(Number(s)))', ['1']],

  ...['', '.default("a")', '.optional()', '.min(1)', '.refine(Boolean)', '.trim()', '.transform(String)', '.array()',
    '.meta({title: "Title"})', '.meta({description: "Other"})', '.default("a").describe("Outer")']
    .map((rest) => [`z.string().describe("Label")${rest}`, ['a']]),
  ...['.strict()', '.extend({})', '.refine(Boolean)'].map((rest) => [`z.object({}).describe("Label")${rest}`, [{}]]),
];
