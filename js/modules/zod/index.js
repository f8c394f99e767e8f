// Stands in for zod 4 in projects that have none installed. What it offers gives zod's results;
// every other name and option is an error.
//
// The files beside this one are compiled on every planning run, those in lazy/ only when they are needed.
const { unsupported, closed, options } = require('./refusal.js');
const { report } = require('./parse.js');
const {
  Schema, ArraySchema, NumberSchema, ObjectSchema, StringSchema, TextSchema, TupleSchema, UnionSchema,
  define, enumOf, schemaOf, shapeOf,
} = require('./schemas.js');

/** @typedef {InstanceType<typeof Schema>} AnySchema */
/** @typedef {(shape: Record<string, AnySchema>, params?: Params) => AnySchema} ObjectMaker */

/** @type {(Class: typeof Schema, type: string, coerce?: Function) => (params?: Params) => AnySchema} */
const scalar = (Class, type, coerce) => (params) => new Class({ type, error: options(params).error, coerce });

/** @type {(name: string) => (params?: Params) => AnySchema} */
const format = (name) => (params) => {
  const check = require('./lazy/formats.js').formatCheck(name, params);
  return new TextSchema({ type: 'string', error: options(params, 'abort', 'protocol', 'hostname').error }, [check]);
};

/** @type {(shape?: Record<string, AnySchema>, params?: Params) => InstanceType<typeof ObjectSchema>} */
const object = (shape, params) => new ObjectSchema(define('object', params, { shape: shapeOf(shape ?? {}) }));

/** @type {(keyType: AnySchema, valueType?: AnySchema | Params, params?: Params) => AnySchema} */
const record = (keyType, valueType, params) => {
  if (!(valueType instanceof Schema)) return record(z.string(), schemaOf(keyType), valueType);
  const { type, coerce } = schemaOf(keyType)._parts;
  if (coerce || !['string', 'enum', 'literal'].includes(type)) throw unsupported(`a record with ${coerce ? 'coerced' : type} keys`);
  return new Schema(define('record', params, { keyType, valueType }));
};

/** @type {(items: AnySchema[], rest?: AnySchema | Params, params?: Params) => AnySchema} */
const tuple = (items, rest, params) => {
  if (rest instanceof Schema) return new TupleSchema({ ...tuple(items, params)._parts, rest });
  return new TupleSchema(define('tuple', rest, { items: items.map((item) => schemaOf(item)) }));
};

/** @type {(discriminator: string, schemas: AnySchema[], params?: Params) => AnySchema} */
const discriminatedUnion = (discriminator, schemas, params) => {
  for (const { _parts: { type, shape } } of schemas.map((schema) => schemaOf(schema))) {
    if (type !== 'object') throw unsupported(`a discriminated union with a ${type} option`);
    if (!Object.hasOwn(shape, discriminator)) throw new Error(`an option lacks the discriminator "${discriminator}"`);
  }
  return new UnionSchema(define('union', params, { options: schemas, discriminator }));
};

/** @param {Params} [params] */
function stringbool(params) {
  const { error, truthy, falsy, case: letterCase } = options(params, 'truthy', 'falsy', 'case');
  /** @param {string} word */
  const fold = (word) => (letterCase === 'sensitive' || typeof word !== 'string' ? word : word.toLowerCase());
  const yes = new Set((truthy ?? ['true', '1', 'yes', 'on', 'y', 'enabled']).map(fold));
  const values = [...yes, ...new Set((falsy ?? ['false', '0', 'no', 'off', 'n', 'disabled']).map(fold))];
  /** @param {Result} result */
  const between = (result) => {
    if (result.issues.length > 0) return;
    const word = fold(result.value);
    if (!values.includes(word)) report(result, { code: 'invalid_value', expected: 'stringbool', values, continue: false }, error);
    else result.value = yes.has(word);
  };
  return new Schema({ type: 'pipe', in: z.string({ error }), between, out: z.boolean({ error }), error });
}

const z = closed('z', {
  string: scalar(StringSchema, 'string'),
  number: scalar(NumberSchema, 'number'),
  boolean: scalar(Schema, 'boolean'),
  null: scalar(Schema, 'null'),
  never: scalar(Schema, 'never'),
  coerce: closed('z.coerce', {
    string: scalar(StringSchema, 'string', String),
    number: scalar(NumberSchema, 'number', Number),
    boolean: scalar(Schema, 'boolean', Boolean),
  }),
  /** @param {Params} [params] */
  int: (params) => new NumberSchema(define('number', params)).int(),
  any: () => new Schema({ type: 'any' }),
  unknown: () => new Schema({ type: 'unknown' }),
  /** @type {(value: unknown, params?: Params) => AnySchema} */
  literal: (value, params) => new Schema(define('literal', params, { values: [value].flat() })),
  enum: enumOf,
  /** @type {(element: AnySchema, params?: Params) => AnySchema} */
  array: (element, params) => new ArraySchema(define('array', params, { element: schemaOf(element) })),
  object, record, tuple, discriminatedUnion, stringbool,
  /** @type {ObjectMaker} */
  strictObject: (shape, params) => object(shape, params).strict(),
  /** @type {ObjectMaker} */
  looseObject: (shape, params) => object(shape, params).loose(),
  /** @param {InstanceType<typeof ObjectSchema>} schema */
  keyof: (schema) => schema.keyof(),
  /** @type {(schemas: AnySchema[], params?: Params) => AnySchema} */
  union: (schemas, params) => new UnionSchema(define('union', params, { options: schemas.map((schema) => schemaOf(schema)) })),
  /** @type {(left: AnySchema, right: AnySchema) => AnySchema} */
  intersection: (left, right) => left.and(right),
  /** @param {AnySchema} schema */
  optional: (schema) => schema.optional(),
  /** @param {AnySchema} schema */
  nullable: (schema) => schema.nullable(),
  /** @type {(transform: Callback, schema: AnySchema) => AnySchema} */
  preprocess: (transform, schema) => new Schema({ type: 'transform', transform }).pipe(schema),
  url: format('url'), email: format('email'), uuid: format('uuid'), hostname: format('hostname'),
  ipv4: format('ipv4'), ipv6: format('ipv6'), cidrv4: format('cidrv4'), cidrv6: format('cidrv6'),
  base64: format('base64'), base64url: format('base64url'), hex: format('hex'),
  iso: closed('z.iso', { date: format('date'), time: format('time'), datetime: format('datetime') }),
  NEVER: Object.freeze({ status: 'aborted' }),
  ZodIssueCode: closed('z.ZodIssueCode', { custom: 'custom' }),
  get ZodError() { return require('./lazy/wording.js').ZodError; },
});

module.exports = Object.assign(z, { z, default: z });
