// Stands in for zod 4 in projects that have none installed. What it offers behaves as zod's does;
// every other name and option is an error.
//
// It is compiled on every planning run. The engine compiles a regular expression literal along with
// the file, so patterns are strings here.
'use strict';

/**
 * @typedef {{code: string, message: string, path: PropertyKey[], [detail: string]: any}} Issue
 *   Later checks still run after an issue whose `continue` is true.
 * @typedef {{value: any, issues: Issue[], halted?: boolean}} Result
 * @typedef {Generator<unknown, Result, any>} Parsing
 *   Yields what user callbacks return, so one parser serves both `parse` and `parseAsync`.
 * @typedef {string | ((issue: Issue) => string | {message: string} | undefined)} Wording
 * @typedef {{error?: Wording, message?: Wording, abort?: boolean, [option: string]: any}} Options
 * @typedef {string | Options} Params
 * @typedef {{type: string, error?: Wording, [part: string]: any}} Def
 * @typedef {((result: Result, def: Def) => unknown) & {measures?: boolean, atMost?: number}} Check
 * @typedef {{value: any, addIssue(issue: string | Partial<Issue>): void}} Context
 * @typedef {(value: any, context: Context) => unknown} Callback
 * @typedef {Record<string, Schema>} Shape
 * @typedef {(text: string) => boolean} TextTest
 */

// Refusing what is not here

/** @param {string} what */
function unsupported(what) {
  return new Error(
    `${what} is not in nopy's built-in schema module\ninstall zod in the project to use it: npm install zod`,
  );
}

/** Names that promises, JSON, bundlers and nopy look for on any value. */
const PROBED = ['then', 'toJSON', '__esModule', 'shape'];

/**
 * Makes reading a missing name an error. The trap is a prototype because a bundler's copy of a
 * module keeps only that and the own properties.
 * @type {<T extends object>(owner: string, object: T) => T}
 */
const closed = (owner, object) => {
  /** @type {ProxyHandler<object>} */
  const trap = {
    get(base, name, receiver) {
      if (typeof name === 'symbol' || name in base || PROBED.includes(name)) {
        return Reflect.get(base, name, receiver);
      }
      throw unsupported(`${owner}.${name}`);
    },
  };
  return Object.setPrototypeOf(object, new Proxy({}, trap));
};

/**
 * Brings every spelling of a custom message to `error`, and refuses options that are not `known`.
 * @type {(params: Params | undefined, ...known: string[]) => Options}
 */
const options = (params, ...known) => {
  if (typeof params === 'string') return { error: params };
  if (typeof params === 'function') throw unsupported('a function in place of options');
  const { message, error, ...rest } = params ?? {};
  const stranger = Object.keys(rest).find((name) => !known.includes(name));
  if (stranger) throw unsupported(`the option "${stranger}"`);
  if (message !== undefined && error !== undefined) throw new Error('give "message" or "error", not both');
  return { ...rest, error: error ?? message };
};

// Issues

/** @param {unknown} value */
function kindOf(value) {
  if (value === null || (typeof value === 'number' && !Number.isFinite(value))) return String(value);
  if (typeof value !== 'object' || isPlain(value)) return typeof value;
  return Array.isArray(value) ? 'array' : value.constructor.name;
}

/** @param {unknown} value */
function isPlain(value) {
  return typeof value === 'object' && value !== null && [Object.prototype, null].includes(Object.getPrototypeOf(value));
}

/** @param {unknown} value */
const quote = (value) => (typeof value === 'string' ? `"${value}"` : String(value));

/**
 * Adds an issue, worded by the first custom wording that has something to say.
 * @type {(result: Result, details: Partial<Issue>, ...wordings: (Wording | undefined)[]) => Result}
 */
const report = (result, details, ...wordings) => {
  const issue = { code: 'custom', message: 'Invalid input', path: [], input: result.value, ...details };
  for (const wording of wordings) {
    const said = typeof wording === 'function' ? wording(issue) : wording;
    if (said === undefined || said === null) continue;
    issue.message = typeof said === 'string' ? said : said.message;
    break;
  }
  result.issues.push(issue);
  return result;
};

/** @type {(expected: string, value: unknown) => Partial<Issue>} */
const wrongType = (expected, value) => ({
  code: 'invalid_type',
  expected,
  message: `Invalid input: expected ${expected}, received ${kindOf(value)}`,
});

/** @type {(keys: string[]) => Partial<Issue>} */
const strangeKeys = (keys) => ({
  code: 'unrecognized_keys',
  keys,
  continue: true,
  message: `Unrecognized key${keys.length > 1 ? 's' : ''}: ${keys.map(quote).join(', ')}`,
});

/** @type {(origin: string, relation: string, limit: number, small: boolean) => Partial<Issue>} */
const outOfRange = (origin, relation, limit, small) => {
  const unit = { string: 'characters', array: 'items' }[origin];
  const expected = unit ? `have ${relation}${limit} ${unit}` : `be ${relation}${limit}`;
  return {
    code: small ? 'too_small' : 'too_big',
    origin,
    [small ? 'minimum' : 'maximum']: limit,
    inclusive: relation.length > 1,
    message: `Too ${small ? 'small' : 'big'}: expected ${origin} to ${expected}`,
  };
};

/** @type {(result: Result, def: Def) => Context} */
const contextOf = (result, def) => closed('ctx', {
  value: result.value,
  /** @param {string | Partial<Issue>} issue */
  addIssue(issue) {
    const details = typeof issue === 'string' ? { message: issue } : issue;
    if (!details.message && (details.code ?? 'custom') !== 'custom') {
      throw unsupported(`an issue "${details.code}" without a message`);
    }
    const goesOn = typeof issue !== 'string' && def.type !== 'transform' && !details.fatal;
    report(result, { continue: goesOn, ...details }, details.message, def.error);
  },
});

/** @param {Result} result */
const stopped = (result) => result.halted || result.issues.some((issue) => !issue.continue);

class ZodError extends Error {
  /** @param {Issue[]} issues */
  constructor(issues) {
    super(JSON.stringify(issues, null, 2));
    this.name = 'ZodError';
    this.issues = issues;
  }
}

/** @param {Result} result */
function outcome({ value, issues }) {
  if (issues.length === 0) return { success: true, data: value };
  for (const issue of issues) {
    delete issue.input; // It may be a secret.
    delete issue.continue;
  }
  return { success: false, error: new ZodError(issues) };
}

/** @param {ReturnType<typeof outcome>} parsed */
function dataOf(parsed) {
  if (parsed.error) throw parsed.error;
  return parsed.data;
}

// Checks

/** @type {(params: Params | undefined, find: (value: any) => Partial<Issue> | false) => Check} */
const check = (params, find) => {
  const { error, abort } = options(params, 'abort');
  return (result, def) => {
    const details = find(result.value);
    if (details) report(result, { continue: !abort, ...details }, error, def.error);
  };
};

/** @type {(relation: '>=' | '<=' | 'exactly ', limit: number, params?: Params) => Check} */
const lengthCheck = (relation, limit, params) => {
  const measure = check(params, (value) => {
    if (typeof value !== 'string' && !Array.isArray(value)) return false;
    const { length } = [...value];
    const broken = (length < limit && relation !== '<=') || (length > limit && relation !== '>=');
    return broken && outOfRange(kindOf(value), relation, limit, length < limit);
  });
  return Object.assign(measure, { measures: true, atMost: relation === '>=' ? Infinity : limit });
};

/** @type {(relation: '>' | '>=' | '<' | '<=', limit: number, params?: Params) => Check} */
const boundCheck = (relation, limit, params) => check(params, (n) => {
  const holds = { '>': n > limit, '>=': n >= limit, '<': n < limit, '<=': n <= limit }[relation];
  return !holds && outOfRange('number', relation, limit, relation[0] === '>');
});

/** @type {(format: string, message: string, test: TextTest, params?: Params) => Check} */
const formatCheck = (format, message, test, params) =>
  check(params, (text) => !test(text) && { code: 'invalid_format', format, message });

// String formats

/** @type {(pattern: string, text: string) => boolean} */
const is = (pattern, text) => new RegExp(`^(?:${pattern})$`).test(text);

/** @type {(pattern: RegExp, text: string) => boolean} */
const finds = (pattern, text) => {
  pattern.lastIndex = 0;
  return pattern.test(text);
};

/** @type {(text: string, max: number) => boolean} */
const isDecimal = (text, max) => is('0|[1-9]\\d*', text) && Number(text) <= max;

/** @param {string} text */
function isIPv4(text) {
  const bytes = text.split('.');
  return bytes.length === 4 && bytes.every((byte) => isDecimal(byte, 255));
}

/** @param {string} text */
function isIPv6(text) {
  const tail = text.lastIndexOf(':') + 1;
  const halves = (isIPv4(text.slice(tail)) ? `${text.slice(0, tail)}0:0` : text).split('::');
  const groups = halves.flatMap((half) => (half ? half.split(':') : []));
  const complete = halves.length === 1 ? groups.length === 8 : halves.length === 2 && groups.length < 8;
  return complete && groups.every((group) => is('[\\da-fA-F]{1,4}', group));
}

/** @type {(isAddress: TextTest, bits: number) => TextTest} */
const isRangeOf = (isAddress, bits) => (text) => {
  const [address = '', prefix = '', ...more] = text.split('/');
  return more.length === 0 && isAddress(address) && isDecimal(prefix, bits);
};

/** @param {string} text */
function isEmail(text) {
  const [user = '', domain = '', ...more] = text.split('@');
  const labels = domain.split('.');
  return more.length === 0 && !user.endsWith("'") && user.split('.').every((word) => is("[\\w'+-]+", word)) &&
    labels.length > 1 && is('[a-zA-Z]{2,}', labels.pop() ?? '') &&
    labels.every((label) => label[0] !== '-' && is('[a-zA-Z\\d-]+', label));
}

/** @param {string} text */
function isHostname(text) {
  const name = text.endsWith('.') ? text.slice(0, -1) : text;
  return name.length <= 253 &&
    name.split('.').every((label) => is('[a-zA-Z\\d-]{1,63}', label) && label[0] !== '-' && !label.endsWith('-'));
}

/** @param {string} text */
function isUUID(text) {
  return text.split('-').map((group) => group.length).join() === '8,4,4,4,12' && is('[\\da-fA-F-]+', text) &&
    (is('[0-]+|[f-]+', text) || is('.{14}[1-8].{4}[89abAB].*', text));
}

/** @param {string} text */
function isDate(text) {
  const time = is('\\d{4}-\\d\\d-\\d\\d', text) ? Date.parse(text) : NaN;
  return !Number.isNaN(time) && new Date(time).toISOString().startsWith(text);
}

/** @param {string} text */
const isTime = (text) => is('\\d\\d(:[0-5]\\d)(:[0-5]\\d(\\.\\d+)?)?', text) && text < '24';

/** @param {string} text */
const isDateTime = (text) => is('.{10}T.{8,}Z', text) && isDate(text.slice(0, 10)) && isTime(text.slice(11, -1));

/** @type {Record<string, [label: string, test: TextTest]>} */
const FORMATS = {
  email: ['email address', isEmail],
  uuid: ['UUID', isUUID],
  hostname: ['hostname', isHostname],
  ipv4: ['IPv4 address', isIPv4],
  ipv6: ['IPv6 address', isIPv6],
  cidrv4: ['IPv4 range', isRangeOf(isIPv4, 32)],
  cidrv6: ['IPv6 range', isRangeOf(isIPv6, 128)],
  base64: ['base64-encoded string', (text) => text.length % 4 === 0 && is('[a-zA-Z\\d+/]*={0,2}', text)],
  base64url: ['base64url-encoded string', (text) => text.length % 4 !== 1 && is('[\\w-]*', text)],
  hex: ['hex', (text) => is('[\\da-fA-F]*', text)],
  date: ['ISO date', isDate],
  time: ['ISO time', isTime],
  datetime: ['ISO datetime', isDateTime],
  lowercase: ['lowercase', (text) => is('[^A-Z]*', text)],
  uppercase: ['uppercase', (text) => is('[^a-z]*', text)],
};

/** @type {(name: string, params?: Params) => Check} */
const namedFormat = (name, params) => formatCheck(name, `Invalid ${FORMATS[name][0]}`, FORMATS[name][1], params);

/** @type {(params?: Params) => Check} */
const urlCheck = (params) => {
  const { protocol, hostname, ...rest } = options(params, 'abort', 'protocol', 'hostname');
  const validate = formatCheck('url', 'Invalid URL', (text) => {
    try {
      const url = new URL(text.trim());
      return (!protocol || finds(protocol, url.protocol.slice(0, -1))) && (!hostname || finds(hostname, url.hostname));
    } catch {
      return false;
    }
  }, rest);
  return (result, def) => {
    const before = result.issues.length;
    validate(result, def);
    if (result.issues.length > before) return;
    // The output drops the white space that parsing a URL overlooks.
    result.value = result.value.trim().replaceAll('\t', '').replaceAll('\r', '').replaceAll('\n', '');
  };
};

// Parsing

/** @type {Record<string, (value: any) => unknown>} */
const COERCIONS = { string: String, number: Number, boolean: Boolean };

/** @type {Record<string, (value: any) => boolean>} */
const TYPE_TESTS = {
  string: (value) => typeof value === 'string',
  number: Number.isFinite,
  boolean: (value) => typeof value === 'boolean',
  null: (value) => value === null,
  array: Array.isArray,
  object: (value) => typeof value === 'object' && value !== null && !Array.isArray(value),
  record: isPlain,
};

/**
 * Whether a schema lets an object's key be missing on its way `in` or `out`.
 * @type {(schema: Schema, side: 'in' | 'out') => boolean}
 */
const allowsMissing = ({ def }, side) => {
  if (def.type === 'nullable') return allowsMissing(def.innerType, side);
  if (def.type === 'pipe') return allowsMissing(def[side], side);
  if (def.type === 'union') return def.options.some((/** @type {Schema} */ option) => allowsMissing(option, side));
  return def.type === 'optional' || (side === 'in' && ['default', 'transform'].includes(def.type));
};

/** @type {(schema: Schema) => boolean} */
const hasDefault = ({ def }) => {
  if (def.type === 'union') return def.options.some(hasDefault);
  const inner = def.innerType ?? def.in;
  return def.type === 'default' || (inner !== undefined && hasDefault(inner));
};

/** @type {(def: Def) => any[] | undefined} */
const choicesOf = (def) => (def.entries ? Object.values(def.entries) : def.values);

/** @type {(parent: Result, key: PropertyKey, child: Result) => void} */
const adopt = (parent, key, child) => {
  for (const issue of child.issues) parent.issues.push({ ...issue, path: [key, ...issue.path] });
  if (key !== '__proto__') parent.value[key] = child.value;
};

/** @type {(def: Def, input: any) => Parsing} */
const parseObject = function* (def, input) {
  /** @type {Result} */
  const result = { value: {}, issues: [] };
  for (const [key, schema] of Object.entries(/** @type {Shape} */ (def.shape))) {
    const missing = !(key in input);
    const omissible = missing && allowsMissing(schema, 'in') && allowsMissing(schema, 'out');
    if (omissible && !hasDefault(schema)) continue;
    const child = yield* run(schema, input[key]);
    const failed = child.issues.length > 0;
    if (missing && !failed && !allowsMissing(schema, 'in')) report(child, wrongType('nonoptional', undefined));
    else if (failed ? omissible : missing && child.value === undefined) continue;
    adopt(result, key, child);
  }
  const others = Object.keys(input).filter((key) => !Object.hasOwn(def.shape, key));
  if (def.strict && others.length > 0) report(result, { ...strangeKeys(others), input }, def.error);
  for (const key of def.catchall ? others : []) {
    if (key !== '__proto__') adopt(result, key, yield* run(def.catchall, input[key]));
  }
  return result;
};

/** @type {(def: Def, input: any) => Parsing} */
const parseRecord = function* (def, input) {
  /** @type {Result} */
  const result = { value: {}, issues: [] };
  const required = choicesOf(def.keyType.def);
  for (const key of required ?? Object.keys(input).filter((name) => name !== '__proto__')) {
    const name = yield* run(def.keyType, key);
    if (name.issues.length === 0) adopt(result, name.value, yield* run(def.valueType, input[key]));
    else report(result, { code: 'invalid_key', path: [key], input: key, message: 'Invalid key in record' }, def.error);
  }
  const others = required ? Object.keys(input).filter((key) => !required.includes(key)) : [];
  return others.length > 0 ? report(result, { ...strangeKeys(others), input }, def.error) : result;
};

/** @type {(def: Def, value: unknown) => Parsing} */
const parseUnion = function* (def, value) {
  const failures = [];
  for (const option of def.options) {
    const result = yield* run(option, value);
    if (result.issues.length === 0 || def.options.length === 1) return result;
    failures.push(result);
  }
  // When only one option has the right type, its complaints say more than "invalid input".
  const close = failures.filter((failure) => !stopped(failure));
  return close.length === 1 ? close[0] : report({ value, issues: [] }, { code: 'invalid_union' }, def.error);
};

/** @type {(def: Def, input: any) => Parsing} */
const parseType = function* (def, input) {
  const value = def.coerce ? COERCIONS[def.type](input) : input;
  /** @type {Result} */
  const result = { value, issues: [] };
  if (TYPE_TESTS[def.type]?.(value) === false) return report(result, wrongType(def.type, value), def.error);
  switch (def.type) {
    case 'enum':
    case 'literal': {
      const values = choicesOf(def) ?? [];
      if (values.includes(value)) return result;
      const expected = values.length === 1 ? 'input: expected' : 'option: expected one of';
      const message = `Invalid ${expected} ${values.map(quote).join('|')}`;
      return report(result, { code: 'invalid_value', values, message }, def.error);
    }
    case 'array':
      result.value = [];
      for (let i = 0; i < value.length; i++) adopt(result, i, yield* run(def.element, value[i]));
      return result;
    case 'object':
      return yield* parseObject(def, value);
    case 'record':
      return yield* parseRecord(def, value);
    case 'union':
      return yield* parseUnion(def, value);
    case 'optional': {
      if (value !== undefined) return yield* run(def.innerType, value);
      const filled = hasDefault(def.innerType) ? yield* run(def.innerType, value) : result;
      return filled.issues.length === 0 ? filled : result;
    }
    case 'nullable':
      return value === null ? result : yield* run(def.innerType, value);
    case 'default': {
      const inner = value === undefined ? result : yield* run(def.innerType, value);
      if (inner.value === undefined) inner.value = def.defaultValue;
      return inner;
    }
    case 'transform':
      result.value = yield def.transform(value, contextOf(result, def));
      return result;
    case 'pipe': {
      const first = yield* run(def.in, value);
      if (first.issues.some((issue) => issue.code !== 'unrecognized_keys')) return { ...first, halted: true };
      const second = yield* run(def.out, first.value);
      return { ...second, issues: [...first.issues, ...second.issues] };
    }
    default:
      return result;
  }
};

/** @type {(schema: Schema, value: unknown) => Parsing} */
const run = function* ({ def, _checks }, value) {
  const overrun = def.type === 'array' && Array.isArray(value) &&
    _checks.find((step) => value.length > (step.atMost ?? Infinity));
  if (overrun) {
    // An array that is too long is refused without a look at its items.
    /** @type {Result} */
    const refused = { value, issues: [] };
    overrun(refused, def);
    refused.issues[0].continue = false;
    return refused;
  }
  const result = yield* parseType(def, value);
  for (const step of _checks) {
    // A length is worth reporting beside other faults, unless one of them asked to abort.
    const skipped = step.measures ? result.issues.some((issue) => issue.continue === false) : stopped(result);
    if (!skipped) yield step(result, def);
  }
  return result;
};

// Schemas

/** @type {(schema: unknown) => Schema} */
const schemaOf = (schema) => {
  if (schema instanceof Schema) return schema;
  throw new TypeError(`expected a schema such as z.string(), received ${kindOf(schema)}`);
};

/** @type {<T extends Schema>(schema: T, checks: Check[], meta?: Record<string, any>) => T} */
const derive = (schema, checks, meta) =>
  Reflect.construct(schema.constructor, [schema.def, [...schema._checks, ...checks], { ...schema._meta, ...meta }]);

/** @type {(transform: Callback) => Schema} */
const transformer = (transform) => new Schema({ type: 'transform', transform });

class Schema {
  /**
   * @param {Def} def
   * @param {Check[]} checks
   * @param {Record<string, any>} [meta]
   */
  constructor(def, checks = [], meta = undefined) {
    this.def = def;
    this._checks = checks;
    this._meta = meta;
  }

  get type() { return this.def.type; }
  get description() { return this._meta?.description; }
  /** @param {string} description */
  describe(description) { return derive(this, [], { description }); }
  /** @param {Record<string, any>} [meta] */
  meta(meta) {
    if (meta) return derive(this, [], meta);
    return Object.keys(this._meta ?? {}).length > 0 ? this._meta : undefined;
  }

  /** @returns {Schema} */
  optional() { return new Wrapper({ type: 'optional', innerType: this }); }
  /** @returns {Schema} */
  nullable() { return new Wrapper({ type: 'nullable', innerType: this }); }
  nullish() { return this.nullable().optional(); }
  /** @type {(value: any) => Schema} */
  default(value) {
    return new Wrapper({
      type: 'default',
      innerType: this,
      get defaultValue() {
        if (typeof value === 'function') return value();
        if (Array.isArray(value)) return [...value];
        return isPlain(value) ? { ...value } : value;
      },
    });
  }

  /** @returns {Schema} */
  array() { return z.array(this); }
  /** @type {(other: Schema) => Schema} */
  or(other) { return z.union([this, other]); }
  /** @type {(next: Schema) => Schema} */
  pipe(next) { return new Schema({ type: 'pipe', in: this, out: schemaOf(next) }); }
  /** @param {Callback} callback */
  transform(callback) { return this.pipe(transformer(callback)); }

  /** @type {(test: (value: any) => unknown, params?: Params) => this} */
  refine(test, params) {
    const { error, abort, path = [], params: details } = options(params, 'abort', 'path', 'params');
    return derive(this, [(result, def) => {
      /** @param {unknown} passed */
      const judge = (passed) => passed || report(result, { path, params: details, continue: !abort }, error, def.error);
      const answer = test(result.value);
      return answer instanceof Promise ? answer.then(judge) : judge(answer);
    }]);
  }

  /** @type {(callback: Callback, params?: unknown) => this} */
  superRefine(callback, params) {
    if (params) throw unsupported('an option of superRefine');
    return derive(this, [(result, def) => callback(result.value, contextOf(result, def))]);
  }

  /** @type {(value: unknown, params?: unknown) => ReturnType<typeof outcome>} */
  safeParse(value, params) {
    if (isPlain(params)) throw unsupported('an option of parse');
    const parsing = run(this, value);
    let step = parsing.next();
    for (; !step.done; step = parsing.next(step.value)) {
      if (step.value instanceof Promise) throw new Error('the schema is asynchronous\nuse parseAsync');
    }
    return outcome(step.value);
  }

  /** @type {(value: unknown, params?: unknown) => Promise<ReturnType<typeof outcome>>} */
  async safeParseAsync(value, params) {
    if (isPlain(params)) throw unsupported('an option of parse');
    const parsing = run(this, value);
    let step = parsing.next();
    while (!step.done) step = parsing.next(step.value instanceof Promise ? await step.value : step.value);
    return outcome(step.value);
  }

  /** @type {(value: unknown, params?: unknown) => any} */
  parse(value, params) { return dataOf(this.safeParse(value, params)); }
  /** @type {(value: unknown, params?: unknown) => Promise<any>} */
  parseAsync(value, params) { return this.safeParseAsync(value, params).then(dataOf); }
}
closed('schema', Schema.prototype);

class Wrapper extends Schema {
  unwrap() { return this.def.innerType; }
}

/** @typedef {(limit: number, params?: Params) => Schema} Limit */

class SizedSchema extends Schema {
  /** @type {Limit} */
  min(limit, params) { return derive(this, [lengthCheck('>=', limit, params)]); }
  /** @type {Limit} */
  max(limit, params) { return derive(this, [lengthCheck('<=', limit, params)]); }
  /** @type {Limit} */
  length(limit, params) { return derive(this, [lengthCheck('exactly ', limit, params)]); }
  /** @param {Params} [params] */
  nonempty(params) { return this.min(1, params); }
}

class ArraySchema extends SizedSchema {
  get element() { return this.def.element; }
}

/** @type {(schema: StringSchema, change: (text: string) => string) => Schema} */
const rewrite = (schema, change) => derive(schema, [(result) => { result.value = change(result.value); }]);

/** @type {(schema: StringSchema, format: string, must: string, test: TextTest, params?: Params) => Schema} */
const demand = (schema, format, must, test, params) =>
  derive(schema, [formatCheck(format, `Invalid string: must ${must}`, test, params)]);

class StringSchema extends SizedSchema {
  /** @type {(pattern: RegExp, params?: Params) => Schema} */
  regex(pattern, params) {
    return demand(this, 'regex', `match pattern ${pattern}`, (text) => finds(pattern, text), params);
  }
  /** @type {(part: string, params?: Params) => Schema} */
  includes(part, params) {
    return demand(this, 'includes', `include "${part}"`, (text) => text.includes(part), params);
  }
  /** @type {(part: string, params?: Params) => Schema} */
  startsWith(part, params) {
    return demand(this, 'starts_with', `start with "${part}"`, (text) => text.startsWith(part), params);
  }
  /** @type {(part: string, params?: Params) => Schema} */
  endsWith(part, params) {
    return demand(this, 'ends_with', `end with "${part}"`, (text) => text.endsWith(part), params);
  }
  /** @param {Params} [params] */
  url(params) { return derive(this, [urlCheck(params)]); }
  trim() { return rewrite(this, (text) => text.trim()); }
  toLowerCase() { return rewrite(this, (text) => text.toLowerCase()); }
  toUpperCase() { return rewrite(this, (text) => text.toUpperCase()); }
}

for (const name of Object.keys(FORMATS).filter((format) => format !== 'hostname' && format !== 'hex')) {
  Object.defineProperty(StringSchema.prototype, name, {
    /** @type {(this: StringSchema, params?: Params) => Schema} */
    value(params) { return derive(this, [namedFormat(name, params)]); },
  });
}

class NumberSchema extends Schema {
  /** @type {Limit} */
  gt(limit, params) { return derive(this, [boundCheck('>', limit, params)]); }
  /** @type {Limit} */
  gte(limit, params) { return derive(this, [boundCheck('>=', limit, params)]); }
  /** @type {Limit} */
  lt(limit, params) { return derive(this, [boundCheck('<', limit, params)]); }
  /** @type {Limit} */
  lte(limit, params) { return derive(this, [boundCheck('<=', limit, params)]); }
  /** @type {Limit} */
  min(limit, params) { return this.gte(limit, params); }
  /** @type {Limit} */
  max(limit, params) { return this.lte(limit, params); }
  /** @param {Params} [params] */
  positive(params) { return this.gt(0, params); }
  /** @param {Params} [params] */
  nonnegative(params) { return this.gte(0, params); }
  /** @param {Params} [params] */
  negative(params) { return this.lt(0, params); }
  /** @param {Params} [params] */
  nonpositive(params) { return this.lte(0, params); }
  finite() { return this; }

  /** @param {Params} [params] */
  int(params) {
    return derive(this, [check(params, (n) => {
      if (!Number.isInteger(n)) return { ...wrongType('int', n), continue: false };
      if (Number.isSafeInteger(n)) return false;
      return outOfRange('int', n < 0 ? '>=' : '<=', Math.sign(n) * Number.MAX_SAFE_INTEGER, n < 0);
    })]);
  }

  /** @type {Limit} */
  multipleOf(divisor, params) {
    return derive(this, [check(params, (n) => {
      // Binary fractions are inexact: 0.3 / 0.1 is not quite 3.
      const times = n / divisor;
      const whole = Math.abs(times - Math.round(times)) < 4 * Number.EPSILON * Math.max(1, Math.abs(times));
      const message = `Invalid number: must be a multiple of ${divisor}`;
      return !whole && { code: 'not_multiple_of', divisor, message };
    })]);
  }
}

class EnumSchema extends Schema {
  get enum() { return this.def.entries; }
  get options() { return choicesOf(this.def); }
}

class ObjectSchema extends Schema {
  get shape() { return this.def.shape; }
  /** @type {(schema?: Schema) => ObjectSchema} */
  catchall(schema) { return new ObjectSchema({ ...this.def, strict: false, catchall: schema }, this._checks); }
  strict() { return new ObjectSchema({ ...this.def, strict: true, catchall: undefined }, this._checks); }
  strip() { return this.catchall(undefined); }
  loose() { return this.catchall(new Schema({ type: 'unknown' })); }
  passthrough() { return this.loose(); }

  /** @param {Shape} shape */
  extend(shape) {
    if (this._checks.length > 0 && Object.keys(shape).some((key) => Object.hasOwn(this.shape, key))) {
      throw new Error('extend cannot replace a key of an object that has refinements');
    }
    return new ObjectSchema({ ...this.def, shape: { ...this.shape, ...shapeOf(shape) } }, this._checks);
  }
}

// The module

/** @type {(shape: Shape) => Shape} */
const shapeOf = (shape) => {
  if (!isPlain(shape)) throw new TypeError(`expected an object of schemas, received ${kindOf(shape)}`);
  for (const [key, schema] of Object.entries(shape)) {
    if (!(schema instanceof Schema)) throw new TypeError(`${key}: expected a schema, received ${kindOf(schema)}`);
  }
  return { ...shape };
};

/** @type {(type: string, params: Params | undefined, parts?: object) => Def} */
const define = (type, params, parts) => ({ type, error: options(params).error, ...parts });

/** @type {(params: Params | undefined, first: Check) => StringSchema} */
const formatted = (params, first) =>
  new StringSchema({ type: 'string', error: options(params, 'abort', 'protocol', 'hostname').error }, [first]);

/** @type {(name: string) => (params?: Params) => StringSchema} */
const format = (name) => (params) => formatted(params, namedFormat(name, params));

/** @type {(shape?: Shape, params?: Params) => ObjectSchema} */
const object = (shape = {}, params = undefined) =>
  new ObjectSchema(define('object', params, { shape: shapeOf(shape) }));

const z = closed('z', {
  /** @param {Params} [params] */
  string: (params) => new StringSchema(define('string', params)),
  /** @param {Params} [params] */
  number: (params) => new NumberSchema(define('number', params)),
  /** @param {Params} [params] */
  int: (params) => new NumberSchema(define('number', params)).int(),
  /** @param {Params} [params] */
  boolean: (params) => new Schema(define('boolean', params)),
  /** @param {Params} [params] */
  null: (params) => new Schema(define('null', params)),
  any: () => new Schema({ type: 'any' }),
  unknown: () => new Schema({ type: 'unknown' }),
  /** @type {(value: unknown, params?: Params) => Schema} */
  literal: (value, params) => new Schema(define('literal', params, { values: [value].flat() })),
  /** @type {(values: string[] | Record<string, string | number>, params?: Params) => Schema} */
  enum: (values, params) => new EnumSchema(define('enum', params, {
    entries: Array.isArray(values) ? Object.fromEntries(values.map((value) => [value, value])) : values,
  })),
  /** @type {(element: Schema, params?: Params) => Schema} */
  array: (element, params) => new ArraySchema(define('array', params, { element: schemaOf(element) })),
  object,
  /** @type {(shape: Shape, params?: Params) => ObjectSchema} */
  strictObject: (shape, params) => object(shape, params).strict(),
  /** @type {(shape: Shape, params?: Params) => ObjectSchema} */
  looseObject: (shape, params) => object(shape, params).loose(),
  /** @type {(keyType: Schema, valueType?: Schema, params?: Params) => Schema} */
  record(keyType, valueType, params) {
    if (!(valueType instanceof Schema)) return z.record(z.string(), schemaOf(keyType), valueType);
    const { type } = schemaOf(keyType);
    if (!['string', 'enum', 'literal'].includes(type)) throw unsupported(`a record with ${type} keys`);
    return new Schema(define('record', params, { keyType, valueType }));
  },
  /** @type {(options: Schema[], params?: Params) => Schema} */
  union: (schemas, params) => new Schema(define('union', params, { options: schemas.map(schemaOf) })),
  /** @param {Schema} schema */
  optional: (schema) => schema.optional(),
  /** @param {Schema} schema */
  nullable: (schema) => schema.nullable(),
  /** @type {(callback: Callback, schema: Schema) => Schema} */
  preprocess: (callback, schema) => transformer(callback).pipe(schema),
  coerce: closed('z.coerce', {
    /** @param {Params} [params] */
    string: (params) => new StringSchema(define('string', params, { coerce: true })),
    /** @param {Params} [params] */
    number: (params) => new NumberSchema(define('number', params, { coerce: true })),
    /** @param {Params} [params] */
    boolean: (params) => new Schema(define('boolean', params, { coerce: true })),
  }),
  /** @param {Params} [params] */
  url: (params) => formatted(params, urlCheck(params)),
  email: format('email'),
  uuid: format('uuid'),
  hostname: format('hostname'),
  ipv4: format('ipv4'),
  ipv6: format('ipv6'),
  cidrv4: format('cidrv4'),
  cidrv6: format('cidrv6'),
  base64: format('base64'),
  base64url: format('base64url'),
  hex: format('hex'),
  iso: closed('z.iso', { date: format('date'), time: format('time'), datetime: format('datetime') }),
  NEVER: Object.freeze({ status: 'aborted' }),
  ZodIssueCode: closed('z.ZodIssueCode', { custom: 'custom' }),
  ZodError,
});

module.exports = closed('z', { ...z, z, default: z });
