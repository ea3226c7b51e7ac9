/** By nearest rank, so the result is always a value that was measured. */
export function quantile(values: readonly number[], fraction: number): number {
  return Float64Array.from(values).sort()[Math.max(0, Math.ceil(values.length * fraction) - 1)] ?? Number.NaN;
}
