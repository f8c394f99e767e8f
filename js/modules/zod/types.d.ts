// The types that the files of the built-in schema module share.

type Wording = string | ((issue: object) => string | { message: string } | undefined);
type Options = { error?: Wording; message?: Wording; abort?: boolean; [option: string]: any };
type Params = string | Options;

/** An issue before it is worded. Later checks still run after one whose `continue` is true. */
type Issue = { code: string; path?: PropertyKey[]; wordings?: (Wording | undefined)[]; [detail: string]: any };
/** A value on its way through a schema. `halted` says that a pipe did not pass it on. */
type Result = { value: any; issues: Issue[]; halted?: boolean };
/** Parsing stays synchronous until a callback returns a promise. */
type Eventual<T> = T | Promise<T>;

/** The structure of a schema, under the names that zod's `def` has, since nopy reads both alike. */
type Parts = { type: string; error?: Wording; [part: string]: any };
/** A check of a length has the greatest length that it allows. */
type Check = ((result: Result, parts: Parts) => unknown) & { longest?: number };
type Parsable = { _parts: Parts; _checks: Check[] };
type Parser = (parts: Parts, result: Result, sync: boolean) => Eventual<Result>;

type Callback = (value: any, context: { value: any; addIssue(issue: string | Partial<Issue>): void }) => unknown;
type TextTest = (text: string) => boolean;
