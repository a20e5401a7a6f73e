const CITIES = ['Oslo', 'São Paulo', '"Washington, D.C."', 'Kraków', 'Lagos', 'Osaka'];

/** The lines of a CSV file with a column of each common type, about 100 bytes to a row. */
export function* orderLines(rows: number, first = 0): Generator<string> {
  yield 'order_id,placed_at,ship_on,customer,city,zip,quantity,total,paid,note\n';
  for (let n = first; n < first + rows; n++) {
    const at = new Date(1_700_000_000_000 + n * 7_000).toISOString();
    const [zip, total] = [`${n % 100_000}`.padStart(5, '0'), (((n * 37) % 100_000) / 100).toFixed(2)];
    const note = n % 3 ? 'leave at the door' : '';
    yield `${n},${at},${at.slice(0, 10)},Customer ${n % 9_973},${CITIES[n % 6]},${zip},${n % 12},${total},${n % 4 > 0},${note}\n`;
  }
}
