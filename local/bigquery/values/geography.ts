import { unparsable } from './value.ts';

interface GeoJson {
  type: string;
  coordinates: unknown[];
  geometries?: GeoJson[];
}

const WKT = /^((MULTI)?(POINT|LINESTRING|POLYGON)|GEOMETRYCOLLECTION)( EMPTY|\(.+\))$/;

/** WKT or GeoJSON as BigQuery's WKT. Positions are checked; the shape that they make is not. */
export function parseGeography(text: string): string {
  const wkt = (text.trimStart().startsWith('{') ? fromGeoJson(text) : text)
    .toUpperCase()
    .trim()
    .replace(/\s+/g, ' ')
    .replace(/ ?([(),]) ?/g, '$1');
  const positions = wkt.split(/[(),]/).filter((part) => !/^([A-Z]+( EMPTY)?)?$/.test(part));
  const balanced = wkt.split('(').length === wkt.split(')').length;
  if (!WKT.test(wkt) || !balanced || !positions.every(isPosition)) throw unparsable('GEOGRAPHY', text);
  return wkt.replaceAll(',', ', ');
}

function isPosition(text: string): boolean {
  const [longitude, latitude, ...rest] = text.split(' ').map(Number);
  return rest.length === 0 && Number.isFinite(longitude) && Math.abs(latitude!) <= 90;
}

function fromGeoJson(text: string): string {
  const nested = (items: unknown[]): string =>
    Array.isArray(items[0]) ? `(${(items as unknown[][]).map(nested)})` : items.join(' ');
  const shape = ({ type, coordinates, geometries }: GeoJson): string => {
    if ((geometries ?? coordinates).length === 0) return `${type} EMPTY`;
    return type + (geometries ? `(${geometries.map(shape)})` : nested(type === 'Point' ? [coordinates] : coordinates));
  };
  try {
    return shape(JSON.parse(text));
  } catch {
    throw unparsable('GEOGRAPHY', text);
  }
}
