// Prints what zod itself makes of the cases: SEED=1 COUNT=500 node reference.mjs
import { z } from 'zod4';
import { casesOf, observe } from './observe.mjs';

// nopy runs a project's zod in this mode too.
z.config({ jitless: true });
// A case that throws may leave a rejection behind, which has no bearing on its result.
process.on('unhandledRejection', () => {});

const cases = casesOf(Number(process.env.SEED), Number(process.env.COUNT));
console.log(JSON.stringify(await Promise.all(cases.map(async (one) => [one[0], await observe(z, one)]))));
