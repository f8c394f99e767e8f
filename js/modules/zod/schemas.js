// The classes of schemas, with the methods that manifests chain.
const { unsupported, closed, options } = require('./refusal.js');
const { start, inTime, isPlain, contextOf } = require('./parse.js');
const checks = require('./checks.js');

/** @typedef {Record<string, Schema>} Shape */
/** @typedef {Record<string, boolean>} Mask */
/** @typedef {(limit: number, params?: Params) => Schema} Limit */

/** @type {(schema: unknown, place?: string) => Schema} */
const schemaOf = (schema, place = '') => {
  if (schema instanceof Schema) return schema;
  throw new TypeError(`${place}expected a schema such as z.string(), received ${require('./lazy/wording.js').kindOf(schema)}`);
};

/** @type {(shape: Shape) => Shape} */
const shapeOf = (shape) => {
  if (!isPlain(shape)) throw new TypeError('expected an object of schemas, such as { KEY: z.string() }');
  let copy;
  try {
    copy = { ...shape };
  } catch {
    throw unsupported('a schema that contains itself'); // zod calls a shape's getters later
  }
  for (const key of Object.keys(copy)) schemaOf(copy[key], `${key}: `);
  return copy;
};

/** @type {(type: string, params: Params | undefined, more?: object) => Parts} */
const define = (type, params, more) => ({ type, error: options(params).error, ...more });

/** @type {<T extends Schema>(schema: T, checks: Check[], meta?: object) => T} */
const derive = (schema, checks, meta) => {
  if (schema._meta) {
    const inherited = { ...schema._meta };
    delete inherited.id;
    meta = Object.assign(inherited, meta);
  }
  return new /** @type {any} */ (schema.constructor)(schema._parts, checks, meta);
};

/** @type {<T extends Schema>(schema: T, check: Check) => T} */
const checked = (schema, check) => derive(schema, [...schema._checks, check]);

/** @type {(type: string, innerType: Schema, value: any) => Schema} */
const defaulted = (type, innerType, value) => new Wrapper({
  type,
  innerType,
  get defaultValue() {
    if (typeof value === 'function') return value();
    if (Array.isArray(value)) return [...value];
    return isPlain(value) ? { ...value } : value;
  },
});

/** @type {(schema: Schema, value: unknown, params: unknown, sync: boolean) => Eventual<Result>} */
const parse = (schema, value, params, sync) => {
  if (isPlain(params)) throw unsupported('an option of parse');
  return inTime(start(schema, value, sync), sync);
};

/** @param {Result} result */
function outcome({ value, issues }) {
  if (issues.length === 0) return { success: true, data: value };
  const { ZodError, worded } = require('./lazy/wording.js');
  return { success: false, error: new ZodError(worded(issues)) };
}

/** @param {ReturnType<typeof outcome>} parsed */
function dataOf(parsed) {
  if (parsed.error) throw parsed.error;
  return parsed.data;
}

class Schema {
  /**
   * @param {Parts} parts
   * @param {Check[]} checks
   * @param {Record<string, any>} [meta]
   */
  constructor(parts, checks = [], meta = undefined) {
    this._parts = parts;
    this._checks = checks;
    this._meta = meta;
  }

  get type() { return this._parts.type; }
  get description() { return this._meta?.description; }
  /** @param {string} description */
  describe(description) { return derive(this, this._checks, { description }); }
  /** @param {object} [meta] */
  meta(meta) {
    if (meta) return derive(this, this._checks, { ...meta });
    return Object.keys(this._meta ?? {}).length > 0 ? { ...this._meta } : undefined;
  }
  brand() { return this; }

  /** @returns {Schema} */
  optional() { return new Wrapper({ type: 'optional', innerType: this }); }
  /** @returns {Schema} */
  nullable() { return new Wrapper({ type: 'nullable', innerType: this }); }
  nullish() { return this.nullable().optional(); }
  /** @type {(params?: Params) => Schema} */
  nonoptional(params) { return new Wrapper(define('nonoptional', params, { innerType: this })); }
  /** @returns {Schema} */
  readonly() { return new Wrapper({ type: 'readonly', innerType: this }); }
  /** @param {unknown} value */
  default(value) { return defaulted('default', this, value); }
  /** @param {unknown} value */
  prefault(value) { return defaulted('prefault', this, value); }
  /** @type {(value: unknown) => Schema} */
  catch(value) { return new Wrapper({ type: 'catch', innerType: this, fallback: typeof value === 'function' ? value : () => value }); }

  /** @returns {Schema} */
  array() { return new ArraySchema({ type: 'array', element: this }); }
  /** @type {(other: Schema) => Schema} */
  or(other) { return new UnionSchema({ type: 'union', options: [this, schemaOf(other)] }); }
  /** @type {(other: Schema) => Schema} */
  and(other) { return new Schema({ type: 'intersection', left: this, right: schemaOf(other) }); }
  /** @type {(next: Schema) => Schema} */
  pipe(next) { return new Schema({ type: 'pipe', in: this, out: schemaOf(next) }); }
  /** @param {Callback} transform */
  transform(transform) { return this.pipe(new Schema({ type: 'transform', transform })); }

  /** @type {(test: (value: any) => unknown, params?: Params) => this} */
  refine(test, params) { return checked(this, checks.refinement(test, params)); }
  /** @type {(callback: Callback, params?: unknown) => this} */
  superRefine(callback, params) {
    if (params) throw unsupported('an option of superRefine');
    return checked(this, (result, { error }) => callback(result.value, contextOf(result, { continue: true }, error)));
  }
  /** @type {(change: (value: any) => unknown) => this} */
  overwrite(change) { return checked(this, (result) => { result.value = change(result.value); }); }

  /** @type {(value: unknown, params?: unknown) => ReturnType<typeof outcome>} */
  safeParse(value, params) { return outcome(/** @type {Result} */ (parse(this, value, params, true))); }
  /** @type {(value: unknown, params?: unknown) => Promise<ReturnType<typeof outcome>>} */
  async safeParseAsync(value, params) {
    const result = parse(this, value, params, false);
    return outcome(result instanceof Promise ? await result : result);
  }
  /** @type {(value: unknown, params?: unknown) => any} */
  parse(value, params) { return dataOf(this.safeParse(value, params)); }
  /** @type {(value: unknown, params?: unknown) => Promise<any>} */
  parseAsync(value, params) { return this.safeParseAsync(value, params).then(dataOf); }
}
// With the fields on the prototype, assigning them does not go all the way up to the trap, which is slow.
closed('schema', Object.assign(Schema.prototype, { _parts: null, _checks: null, _meta: null }));

class Wrapper extends Schema {
  unwrap() { return this._parts.innerType; }
}

class UnionSchema extends Schema {
  get options() { return this._parts.options; }
}

class TupleSchema extends Schema {
  /** @type {(rest: Schema) => Schema} */
  rest(rest) { return new TupleSchema({ ...this._parts, rest: schemaOf(rest) }, this._checks); }
}

class EnumSchema extends Schema {
  get enum() { return this._parts.entries; }
  get options() { return [...new Set(this._parts.values)]; }
}

/** @type {(choices: unknown[] | Record<string, unknown>, params?: Params) => Schema} */
const enumOf = (choices, params) => {
  const entries = Array.isArray(choices) ? Object.fromEntries(choices.map((choice) => [choice, choice])) : choices;
  // A TypeScript enum also maps each number back to its name.
  const all = Object.values(entries);
  const values = Object.keys(entries).filter((name) => all.indexOf(Number(name)) < 0).map((name) => entries[name]);
  return new EnumSchema(define('enum', params, { entries, values }));
};

class SizedSchema extends Schema {
  /** @type {Limit} */
  min(limit, params) { return checked(this, checks.length('>=', limit, params)); }
  /** @type {Limit} */
  max(limit, params) { return checked(this, checks.length('<=', limit, params)); }
  /** @type {Limit} */
  length(limit, params) { return checked(this, checks.length('==', limit, params)); }
  /** @param {Params} [params] */
  nonempty(params) { return this.min(1, params); }
}

class ArraySchema extends SizedSchema {
  get element() { return this._parts.element; }
}

/** @type {(schema: Schema, details: object, test: TextTest, params?: Params) => Schema} */
const demand = (schema, details, test, params) => checked(schema, checks.text({ origin: 'string', ...details }, test, params));

/** A string that may already have a format, as that of z.email() has. */
class TextSchema extends SizedSchema {
  /** @type {(pattern: RegExp, params?: Params) => Schema} */
  regex(pattern, params) {
    return demand(this, { format: 'regex', pattern: String(pattern) }, (text) => checks.finds(pattern, text), params);
  }
  /** @type {(part: string, params?: Params) => Schema} */
  includes(part, params) { return demand(this, { format: 'includes', includes: part }, (text) => text.includes(part), params); }
  /** @type {(prefix: string, params?: Params) => Schema} */
  startsWith(prefix, params) { return demand(this, { format: 'starts_with', prefix }, (text) => text.startsWith(prefix), params); }
  /** @type {(suffix: string, params?: Params) => Schema} */
  endsWith(suffix, params) { return demand(this, { format: 'ends_with', suffix }, (text) => text.endsWith(suffix), params); }
  trim() { return this.overwrite((text) => text.trim()); }
  toLowerCase() { return this.overwrite((text) => text.toLowerCase()); }
  toUpperCase() { return this.overwrite((text) => text.toUpperCase()); }
}

class StringSchema extends TextSchema {}

/** @type {(prototype: Schema, formats: string) => void} */
const addFormats = (prototype, formats) => formats.split(' ').forEach((format) => Object.defineProperty(prototype, format, {
  /** @type {(this: Schema, params?: Params) => Schema} */
  value(params) { return checked(this, require('./lazy/formats.js').formatCheck(format, params)); },
  writable: true,
}));
addFormats(TextSchema.prototype, 'lowercase uppercase');
addFormats(StringSchema.prototype, 'url email uuid ipv4 ipv6 cidrv4 cidrv6 base64 base64url date time datetime');

class NumberSchema extends Schema {
  /** @type {Limit} */
  gt(limit, params) { return checked(this, checks.bound('>', limit, params)); }
  /** @type {Limit} */
  gte(limit, params) { return checked(this, checks.bound('>=', limit, params)); }
  /** @type {Limit} */
  lt(limit, params) { return checked(this, checks.bound('<', limit, params)); }
  /** @type {Limit} */
  lte(limit, params) { return checked(this, checks.bound('<=', limit, params)); }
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
  int(params) { return checked(this, checks.integer(params)); }
  /** @type {Limit} */
  multipleOf(divisor, params) { return checked(this, checks.multiple(divisor, params)); }
}

/** @type {(object: ObjectSchema, changes: object, checks?: Check[]) => ObjectSchema} */
const reshape = (object, changes, checks = object._checks) => new ObjectSchema({ ...object._parts, ...changes }, checks);

/** @type {(object: ObjectSchema, method: string) => ObjectSchema} */
const unrefined = (object, method) => {
  if (object._checks.length > 0) throw new Error(`${method} cannot change the keys of an object that has refinements`);
  return object;
};

/** @type {(object: ObjectSchema, mask: Mask) => string[]} */
const chosenKeys = ({ shape }, mask) => Object.keys(mask).filter((key) => {
  if (!Object.hasOwn(shape, key)) throw new Error(`the object has no key "${key}"`);
  return mask[key];
});

/** @type {(object: ObjectSchema, keys: string[]) => ObjectSchema} */
const keepKeys = (object, keys) => reshape(object, { shape: Object.fromEntries(keys.map((key) => [key, object.shape[key]])) });

/** @type {(object: ObjectSchema, mask: Mask | undefined, wrap: (field: Schema) => Schema) => ObjectSchema} */
const wrapKeys = (object, mask, wrap) => {
  const shape = { ...object.shape };
  for (const key of mask ? chosenKeys(object, mask) : Object.keys(shape)) shape[key] = wrap(shape[key]);
  return reshape(object, { shape });
};

class ObjectSchema extends Schema {
  /** @returns {Shape} */
  get shape() { return this._parts.shape; }
  keyof() { return enumOf(Object.keys(this.shape)); }

  /** @param {Schema} schema */
  catchall(schema) { return reshape(this, { catchall: schemaOf(schema) }); }
  strict() { return this.catchall(new Schema({ type: 'never' })); }
  loose() { return this.catchall(new Schema({ type: 'unknown' })); }
  passthrough() { return this.loose(); }
  strip() { return reshape(this, { catchall: undefined }); }

  /** @param {Shape} shape */
  safeExtend(shape) { return reshape(this, { shape: { ...this.shape, ...shapeOf(shape) } }); }
  /** @param {Shape} shape */
  extend(shape) {
    if (Object.keys(shape).some((key) => Object.hasOwn(this.shape, key))) unrefined(this, 'extend');
    return this.safeExtend(shape);
  }
  /** @param {ObjectSchema} other */
  merge(other) {
    const { shape, catchall } = schemaOf(other)._parts;
    return reshape(unrefined(this, 'merge').safeExtend(shape), { catchall }, other._checks);
  }
  /** @param {Mask} mask */
  pick(mask) { return keepKeys(unrefined(this, 'pick'), chosenKeys(this, mask)); }
  /** @param {Mask} mask */
  omit(mask) {
    const omitted = chosenKeys(unrefined(this, 'omit'), mask);
    return keepKeys(this, Object.keys(this.shape).filter((key) => !omitted.includes(key)));
  }
  /** @param {Mask} [mask] */
  partial(mask) { return wrapKeys(unrefined(this, 'partial'), mask, (field) => field.optional()); }
  /** @param {Mask} [mask] */
  required(mask) { return wrapKeys(this, mask, (field) => field.nonoptional()); }
}

module.exports = {
  Schema, ArraySchema, NumberSchema, ObjectSchema, StringSchema, TextSchema, TupleSchema, UnionSchema,
  define, enumOf, schemaOf, shapeOf,
};
