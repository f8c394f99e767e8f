// Prints what zod itself makes of the cases: node reference.mjs
import { z } from 'zod4';
import { cases, observe } from './observe.mjs';

console.log(JSON.stringify(await Promise.all(cases.map((one) => observe(z, one)))));
