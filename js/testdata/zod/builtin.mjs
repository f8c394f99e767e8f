// A manifest that turns a case's number into what the built-in module makes of it. A call for each
// case keeps clear of the engine's time limit.
import { z } from 'zod';
import { casesOf, observe } from './observe.mjs';

if ('core' in z) throw new Error('an installed zod has taken the place of the built-in module');

const cases = casesOf(Number(process.env.SEED), Number(process.env.COUNT));

export default { name: 'Cases', schema: z.object({ CASE: z.number().transform((i) => observe(z, cases[i])) }) };
