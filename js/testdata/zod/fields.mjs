// A manifest with a field for each chosen schema.
import { z } from 'zod';
import { chosen } from './chosen.mjs';

const fields = chosen.map(([source], i) => [`FIELD_${i}`, new Function('z', `return ${source}`)(z)]);

export default { name: 'core' in z ? 'installed' : 'built-in', schema: z.object(Object.fromEntries(fields)) };
