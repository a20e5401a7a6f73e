// Breaks the order of acknowledgement, to show that the chaos test can fail: a push is answered before it is written.
require('node:diagnostics_channel').subscribe('http.server.request.start', ({ request, response }) => {
  request.on('end', () => response.writeHead(204).end());
});
