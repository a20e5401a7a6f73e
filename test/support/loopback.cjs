// Preloaded into a function's process, because the framework's command has no setting for its address.
const { Server } = require('node:http');

const { listen } = Server.prototype;
Server.prototype.listen = function (_port, onListening) {
  this.once('listening', () => process.send(this.address().port));
  return listen.call(this, 0, '127.0.0.1', onListening);
};

process.on('message', () => {
  const { user, system } = process.cpuUsage();
  process.send((user + system) / 1000);
});
process.on('disconnect', () => process.exit());
