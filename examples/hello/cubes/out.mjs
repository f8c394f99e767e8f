import { fileURLToPath } from 'node:url';
import { z } from 'zod';

/** The folder that the example deploys into. Every cube declares it. */
export const OUT = z
  .string()
  .startsWith('/')
  .default(fileURLToPath(new URL('../out', import.meta.url)))
  .describe('The folder to deploy into');
