export default { routes: [{ name: 'events', from: { topic: 'events' }, table: 'events' }] };
