// The least that turns a CSV file into something to load: one pass, with every value left as text. It uses the checksum
// that Sluice does, which is faster than the client's default, and it uploads many lines at a time.
const { pipeline } = require('node:stream/promises');
const { Transform } = require('node:stream');
const { http } = require('@google-cloud/functions-framework');
const { Storage } = require('@google-cloud/storage');
const { parse } = require('csv-parse');

const bucket = new Storage({ apiEndpoint: process.env.STORAGE, projectId: 'local' }).bucket('landing');

http('convert', async (request, response) => {
  let rows = 0;
  let lines = '';
  const toLines = new Transform({
    writableObjectMode: true,
    transform(row, _encoding, done) {
      lines += `${JSON.stringify(row)}\n`;
      if (++rows % 500 > 0) return done();
      const full = lines;
      lines = '';
      done(null, full);
    },
    flush: (done) => done(null, lines),
  });
  await pipeline(
    bucket.file(request.query.name).createReadStream({ validation: 'md5' }),
    parse({ columns: true }),
    toLines,
    bucket.file(`_sluice/${request.query.name}.ndjson`).createWriteStream({ resumable: false, validation: 'md5' }),
  );
  response.json(rows);
});
