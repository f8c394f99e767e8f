// Types for nopy manifests, so that editors complete and check them. nopy itself never reads this file.
// With zod installed in the project, delete the modules 'zod' and 'zod/v4' at the end to get zod's own types.

declare module '@bitsquare/nopy-cubes' {
  /** Values for another cube's variables. An undefined one is left out. */
  export type Params = Record<string, unknown>;

  /** A group, a name, `web-[01:04]`, `web[0]`, `web-*` or `!web-03`, or a list of those. */
  export type HostPattern = string | readonly string[];

  export interface Options {
    /** Plans the request on each of these hosts. Whoever asked waits for them all. */
    on?: HostPattern;
    /** With `on`: how many hosts take their turn at once, such as `2` or `'25%'`. */
    parallel?: number | `${number}%`;
  }

  /** A cube to deploy first. Falsy entries are skipped, so `vars.TLS && 'caddy'` works. */
  export type DependencySpec = string | readonly [id: string, params?: Params, options?: Options] | false | 0 | null | undefined;

  export interface HostContext {
    /** The name of the step's host. */
    host: string;
    /** The names of the hosts that a pattern chooses. */
    hosts(pattern: HostPattern): string[];
    /** Those of them that `--limit` leaves in the run, each with its user and port if it has them. */
    hostsInRun(pattern: HostPattern): string[];
  }

  export interface HookContext extends HostContext {
    /**
     * Schedules a cube, awaited or not. Nothing is deployed until planning has ended.
     * In an `after` hook, `ifChanged` runs it only if a step that asked for it changed something.
     */
    exec(id: string, params?: Params, options?: Options & { ifChanged?: boolean }): Promise<void>;
  }

  export type Hook<Vars> = (context: HookContext, vars: Vars) => unknown;

  type Dependencies = readonly DependencySpec[];

  export interface Manifest<Vars = Record<string, unknown>> {
    /** Defaults to an `[id]` that starts the name, and then to the folder's name. */
    id?: string;
    name: string;
    /** Keys of the schema whose values are masked and never recorded. */
    secrets?: readonly NoInfer<keyof Vars & string>[];
    /** The cube's variables, as `z.object({ ... })`. */
    schema?: { parse(value: unknown): Vars };
    dependencies?: Dependencies | ((vars: NoInfer<Vars>, context: HostContext) => Dependencies | undefined | Promise<Dependencies | undefined>);
    /** Run while planning, before the dependencies are expanded. */
    before?: readonly Hook<NoInfer<Vars>>[];
    /** Run while planning, after the cube has been added. */
    after?: readonly Hook<NoInfer<Vars>>[];
    /** Run while planning. Their steps are deployed only if the cube's step, or one of its `after` hooks, fails or is stopped by a signal. */
    onFailure?: readonly Hook<NoInfer<Vars>>[];
    /** Read-only commands, run on the host after the step, whose output other cubes can be given. */
    outputs?: Record<string, string | { run: string; sudo?: boolean; secret?: boolean }>;
    /** Show the plan and ask before the cube runs. */
    confirm?: boolean;
  }

  /** Patterns such as `src/**`, from the task's folder. One that starts with `!` leaves files out. */
  export type Patterns<Vars> = readonly string[] | ((vars: Vars) => readonly string[]);

  /** An entry of nopyfile.mjs. With neither `run` nor `deploy` it only gathers its dependencies. */
  export interface Task<Vars = any> extends Omit<Manifest<Vars>, 'id' | 'name'> {
    id: string;
    /** Defaults to the id. */
    name?: string;
    /**
     * A script for `bash -euo pipefail`, or for the program of its `#!` line. In a list, each entry gets a shell of its own.
     * The values are its environment variables, and the words after `--` its `"$@"`.
     */
    run?: string | string[];
    /** Fixed environment variables for the script. */
    env?: Record<string, string>;
    /** A pyinfra script, or `package.module.function`, for the hosts. */
    deploy?: string;
    /** Run the script on the host that asks for it, and not on this machine. */
    remote?: boolean;
    /** Run the script through sudo, as root or as the named account. It needs `remote` to be spelled out. */
    sudo?: boolean | string;
    /** The folder in which the script starts. */
    dir?: string;
    /** A local task with sources runs only when they, or what it generates, have changed. */
    sources?: Patterns<Vars>;
    generates?: Patterns<Vars>;
    /** A read-only command. When it exits 0, the task does not run. */
    unless?: string;
    /** The script does not end by itself. It counts as done once it has started, or once `ready` exits 0. */
    service?: boolean | { ready: string };
    /** Join the script to nopy's own input and output, with nothing masked or logged. It takes one host. */
    attach?: boolean;
  }

  export function createManifest<Vars = Record<string, unknown>>(manifest: Manifest<Vars>): Manifest<Vars>;
  export const manifest: typeof createManifest;
  export const Manifest: typeof createManifest & { create: typeof createManifest };
  export const ManifestFactory: typeof Manifest;

  /** Random letters and digits; five unless `length` says otherwise. */
  export function uniqid(length?: number): string;

  export interface OutputOptions {
    /** Only the cube's steps on these hosts count. */
    on?: HostPattern;
    /** Only the cube's steps with these values count. */
    where?: Params;
  }

  /** Stands for `'CUBE.KEY'`, an output, in a parameter, a default or a template string. Its value is known only in the deploy. */
  export function output(name: string, options?: OutputOptions): { readonly $output: unknown };

  /** An entry of nopyfile.mjs that stands for the tasks of another file. */
  export interface Include {
    readonly $include: unknown;
  }

  /** The default export of a task file. Falsy entries are skipped. */
  export type TaskFile = readonly (Task | Include | false | 0 | '' | null | undefined)[];

  /**
   * Adds the tasks of a folder's nopyfile.mjs, or of a file, by its path from this task file's folder.
   * Their ids start with `as`, or else the name of their folder, and a colon.
   */
  export function include(path: string | URL, options?: { as?: string }): Include;

  export const cubes: {
    include: typeof include;
    output: typeof output;
    Manifest: typeof Manifest;
    ManifestFactory: typeof Manifest;
    createManifest: typeof createManifest;
    manifest: typeof createManifest;
    uniqid: typeof uniqid;
  };
}

declare module '@bitsquare/nopy' {
  export * from '@bitsquare/nopy-cubes';
}

declare module 'node:fs/promises' {
  import type { Dirent, Encoding, Path, Stats } from 'node:fs';

  export function readFile(path: Path, encoding: Encoding | { encoding: Encoding }): Promise<string>;
  export function readFile(path: Path): Promise<Uint8Array & { toString(encoding?: Encoding): string }>;
  export function readdir(path: Path, options: { withFileTypes: true }): Promise<Dirent[]>;
  export function readdir(path: Path): Promise<string[]>;
  export function stat(path: Path): Promise<Stats>;
  export function lstat(path: Path): Promise<Stats>;
  export function realpath(path: Path): Promise<string>;
  export function readlink(path: Path): Promise<string>;
  export function access(path: Path, mode?: number): Promise<void>;
}

declare module 'node:fs' {
  export type Path = string | { href: string };
  export type Encoding = 'utf8' | 'utf-8' | 'latin1' | 'base64' | 'hex';
  interface Entry {
    isFile(): boolean;
    isDirectory(): boolean;
    isSymbolicLink(): boolean;
  }
  export interface Dirent extends Entry {
    name: string;
    parentPath: string;
  }
  export interface Stats extends Entry {
    size: number;
    mtime: Date;
    mtimeMs: number;
  }

  export function existsSync(path: Path): boolean;
  export function readFileSync(path: Path, encoding: Encoding | { encoding: Encoding }): string;
  export function readFileSync(path: Path): Uint8Array & { toString(encoding?: Encoding): string };
  export function readdirSync(path: Path, options: { withFileTypes: true }): Dirent[];
  export function readdirSync(path: Path): string[];
  export function statSync(path: Path): Stats;
  export function statSync(path: Path, options: { throwIfNoEntry: false }): Stats | undefined;
  export const lstatSync: typeof statSync;
  export function realpathSync(path: Path): string;
  export function readlinkSync(path: Path): string;
  export function accessSync(path: Path, mode?: number): void;
  export const constants: Record<'F_OK' | 'R_OK' | 'W_OK' | 'X_OK', number>;
  export const promises: typeof import('node:fs/promises');
}

declare module 'node:path' {
  export const sep: '/';
  export const delimiter: ':';
  export function join(...paths: string[]): string;
  export function resolve(...paths: string[]): string;
  export function relative(from: string, to: string): string;
  export function normalize(path: string): string;
  export function isAbsolute(path: string): boolean;
  export function dirname(path: string): string;
  export function basename(path: string, suffix?: string): string;
  export function extname(path: string): string;
  export function parse(path: string): Record<'root' | 'dir' | 'base' | 'name' | 'ext', string>;
}

declare module 'node:os' {
  export const EOL: '\n';
  export function arch(): string;
  export function homedir(): string;
  export function hostname(): string;
  export function platform(): string;
  export function release(): string;
  export function tmpdir(): string;
  export function type(): string;
  export function userInfo(): { username: string; homedir: string; shell: string; uid: number; gid: number };
}

declare module 'node:url' {
  export const URL: typeof globalThis.URL;
  export function fileURLToPath(url: string | { href: string }): string;
  export function pathToFileURL(path: string): URL;
}

declare const process: {
  env: Record<string, string | undefined>;
  platform: string;
  arch: string;
  cwd(): string;
  getuid(): number;
  getgid(): number;
};

interface ImportMeta {
  url: string;
  dirname: string;
  filename: string;
}

declare module 'nopy:schemas' {
  export interface Issue {
    code: string;
    message: string;
    path: PropertyKey[];
    input?: unknown;
  }
  type Wording = string | ((issue: Issue) => string | { message: string } | undefined);
  type Options = { error?: Wording; message?: string };
  type Params<More = unknown> = string | (Options & More);
  type CheckParams<More = unknown> = Params<{ abort?: boolean } & More>;
  type URLParams = CheckParams<{ protocol?: RegExp; hostname?: RegExp }>;
  type Parsed<T> = { success: true; data: T; error?: undefined } | { success: false; data?: undefined; error: ZodError };
  type Shape = Record<string, ZodType<any>>;
  type Output<S extends Shape> = { -readonly [K in keyof S]: output<S[K]> };
  type Literal = string | number | boolean | null | undefined;

  export type output<S> = S extends { parse(value: unknown): infer T } ? T : never;
  export type infer<S> = output<S>;

  export class ZodError extends Error {
    constructor(issues: Issue[]);
    issues: Issue[];
  }

  export interface RefinementCtx {
    value: any;
    addIssue(issue: string | (Partial<Issue> & { fatal?: boolean })): void;
  }

  export interface ZodType<T = unknown> {
    readonly description: string | undefined;
    /** The label that prompts and `nopy show` use. */
    describe(description: string): this;
    meta(): Record<string, unknown> | undefined;
    meta(meta: { description?: string; [key: string]: unknown }): this;
    optional(): ZodWrapper<T | undefined, this>;
    nullable(): ZodWrapper<T | null, this>;
    nullish(): ZodType<T | null | undefined>;
    /** A function is called once for each step that needs the default. */
    default(value: Exclude<T, undefined> | (() => Exclude<T, undefined>) | { readonly $output: unknown }): ZodWrapper<Exclude<T, undefined>, this>;
    /** A default that is parsed like any other input. */
    prefault(value: unknown): ZodWrapper<Exclude<T, undefined>, this>;
    /** Stands in for a value that is missing or wrong. */
    catch(value: T | ((context: { input: unknown; error: { issues: Issue[] } }) => T)): ZodWrapper<T, this>;
    nonoptional(params?: Params): ZodWrapper<Exclude<T, undefined>, this>;
    readonly(): ZodWrapper<T, this>;
    brand<Name>(name?: Name): this;
    overwrite(change: (value: T) => T): this;
    array(): ZodArray<T>;
    and<U>(other: ZodType<U>): ZodType<T & U>;
    or<U>(other: ZodType<U>): ZodType<T | U>;
    pipe<U>(next: ZodType<U>): ZodType<U>;
    transform<U>(change: (value: T, context: RefinementCtx) => U): ZodType<Awaited<U>>;
    refine(test: (value: T) => unknown, params?: CheckParams<{ path?: PropertyKey[]; params?: object }>): this;
    superRefine(check: (value: T, context: RefinementCtx) => unknown): this;
    parse(value: unknown): T;
    parseAsync(value: unknown): Promise<T>;
    safeParse(value: unknown): Parsed<T>;
    safeParseAsync(value: unknown): Promise<Parsed<T>>;
  }

  export interface ZodWrapper<T, Inner> extends ZodType<T> {
    unwrap(): Inner;
  }

  interface ZodSized<T> extends ZodType<T> {
    min(length: number, params?: CheckParams): this;
    max(length: number, params?: CheckParams): this;
    length(length: number, params?: CheckParams): this;
    nonempty(params?: CheckParams): this;
  }

  export interface ZodArray<T> extends ZodSized<T[]> {
    readonly element: ZodType<T>;
  }

  type Format =
    | 'email' | 'uuid' | 'ipv4' | 'ipv6' | 'cidrv4' | 'cidrv6' | 'base64' | 'base64url'
    | 'date' | 'time' | 'datetime' | 'lowercase' | 'uppercase';

  export interface ZodString extends ZodSized<string>, Record<Format, (params?: CheckParams) => ZodString> {
    regex(pattern: RegExp, params?: CheckParams): this;
    includes(part: string, params?: CheckParams): this;
    startsWith(part: string, params?: CheckParams): this;
    endsWith(part: string, params?: CheckParams): this;
    url(params?: URLParams): this;
    trim(): this;
    toLowerCase(): this;
    toUpperCase(): this;
  }

  export interface ZodNumber
    extends ZodType<number>,
      Record<'min' | 'max' | 'gt' | 'gte' | 'lt' | 'lte' | 'multipleOf', (limit: number, params?: CheckParams) => ZodNumber>,
      Record<'int' | 'positive' | 'nonnegative' | 'negative' | 'nonpositive', (params?: CheckParams) => ZodNumber> {
    finite(): this;
  }

  export interface ZodEnum<T> extends ZodType<T> {
    readonly options: T[];
    readonly enum: Record<string, T>;
  }

  export interface ZodObject<S extends Shape> extends ZodType<Output<S>> {
    readonly shape: S;
    extend<More extends Shape>(shape: More): ZodObject<Omit<S, keyof More> & More>;
    safeExtend<More extends Shape>(shape: More): ZodObject<Omit<S, keyof More> & More>;
    merge<More extends Shape>(other: ZodObject<More>): ZodObject<Omit<S, keyof More> & More>;
    pick<K extends keyof S>(mask: Record<K, true>): ZodObject<Pick<S, K>>;
    omit<K extends keyof S>(mask: Record<K, true>): ZodObject<Omit<S, K>>;
    partial<K extends keyof S = keyof S>(mask?: Record<K, true>):
      ZodObject<{ [P in keyof S]: P extends K ? ZodType<output<S[P]> | undefined> : S[P] }>;
    required<K extends keyof S = keyof S>(mask?: Record<K, true>):
      ZodObject<{ [P in keyof S]: P extends K ? ZodType<Exclude<output<S[P]>, undefined>> : S[P] }>;
    keyof(): ZodEnum<keyof S & string>;
    catchall(schema: ZodType<any>): this;
    strict(): this;
    strip(): this;
    loose(): this;
    passthrough(): this;
  }

  export interface ZodTuple<T extends unknown[]> extends ZodType<T> {
    rest<R>(rest: ZodType<R>): ZodType<[...T, ...R[]]>;
  }

  export function string(params?: Params): ZodString;
  export function number(params?: Params): ZodNumber;
  export function int(params?: Params): ZodNumber;
  export function boolean(params?: Params): ZodType<boolean>;
  export function any(): ZodType<any>;
  export function unknown(): ZodType<unknown>;
  export function literal<const T extends Literal>(value: T | readonly T[], params?: Params): ZodType<T>;
  export function array<T>(element: ZodType<T>, params?: Params): ZodArray<T>;
  export function object<S extends Shape>(shape?: S, params?: Params): ZodObject<S>;
  export const strictObject: typeof object;
  export const looseObject: typeof object;
  export function record<K extends string, T>(key: ZodType<K>, value: ZodType<T>, params?: Params): ZodType<Record<K, T>>;
  export function union<S extends ZodType<any>>(options: readonly S[], params?: Params): ZodType<output<S>>;
  export function discriminatedUnion<S extends ZodType<any>>(key: string, options: readonly S[], params?: Params): ZodType<output<S>>;
  export function intersection<T, U>(left: ZodType<T>, right: ZodType<U>): ZodType<T & U>;
  export function tuple<S extends ZodType<any>[]>(items: [...S], params?: Params): ZodTuple<{ [K in keyof S]: output<S[K]> }>;
  export function tuple<S extends ZodType<any>[], R>(items: [...S], rest: ZodType<R>, params?: Params):
    ZodType<[...{ [K in keyof S]: output<S[K]> }, ...R[]]>;
  export function keyof<S extends Shape>(schema: ZodObject<S>): ZodEnum<keyof S & string>;
  export function stringbool(params?: Params<{ truthy?: string[]; falsy?: string[]; case?: 'sensitive' | 'insensitive' }>): ZodType<boolean>;
  export function never(params?: Params): ZodType<never>;
  export function optional<T>(schema: ZodType<T>): ZodType<T | undefined>;
  export function nullable<T>(schema: ZodType<T>): ZodType<T | null>;
  export function preprocess<T>(change: (value: unknown, context: RefinementCtx) => unknown, schema: ZodType<T>): ZodType<T>;
  export function url(params?: URLParams): ZodString;
  export function email(params?: CheckParams): ZodString;
  export const uuid: typeof email, hostname: typeof email, ipv4: typeof email, ipv6: typeof email;
  export const cidrv4: typeof email, cidrv6: typeof email, base64: typeof email, base64url: typeof email, hex: typeof email;
  export const iso: Record<'date' | 'time' | 'datetime', typeof email>;
  export const coerce: { string: typeof string; number: typeof number; boolean: typeof boolean };
  export const NEVER: never;
  export const ZodIssueCode: { custom: 'custom' };

  function enumeration<const T extends string | number>(values: readonly T[] | Record<string, T>, params?: Params): ZodEnum<T>;
  function nothing(params?: Params): ZodType<null>;
  export { enumeration as enum, nothing as null };
}

declare module 'zod' {
  import * as z from 'nopy:schemas';
  export * from 'nopy:schemas';
  export { z, z as default };
}

declare module 'zod/v4' {
  export * from 'zod';
  export { default } from 'zod';
}
