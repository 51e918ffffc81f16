import { createRequire } from 'node:module';

// The two modules define the global `Kusto`.
const require = createRequire(import.meta.url);
require('@kusto/language-service-next/bridge');
require('@kusto/language-service-next/Kusto.Language.Bridge');
const { GlobalState, KustoCode, Symbols } = (globalThis as any).Kusto.Language;

const CLASSIC = `timestamp:datetime, itemId:string, itemType:string, customDimensions:dynamic, operation_Name:string,
  operation_Id:string, operation_ParentId:string, session_Id:string, user_Id:string, user_AuthenticatedId:string,
  application_Version:string,
  cloud_RoleName:string, cloud_RoleInstance:string, appId:string, _ResourceId:string`;
const SAMPLED = `${CLASSIC}, customMeasurements:dynamic, itemCount:int`;
const WORKSPACE = `TimeGenerated:datetime, Properties:dynamic, Measurements:dynamic, OperationName:string,
  OperationId:string, ParentId:string, SessionId:string, AppVersion:string, AppRoleName:string, AppRoleInstance:string,
  ItemCount:int, Type:string, _ResourceId:string`;

/** Application Insights' tables, under the names of the resource and those of its workspace. */
const TABLES: Record<string, string> = {
  requests: `${SAMPLED}, id:string, name:string, url:string, source:string, success:string, resultCode:string, duration:real`,
  dependencies: `${SAMPLED}, id:string, name:string, type:string, target:string, data:string, success:string, resultCode:string, duration:real`,
  traces: `${SAMPLED}, message:string, severityLevel:int`,
  exceptions: `${SAMPLED}, type:string, message:string, outerType:string, outerMessage:string, details:dynamic, severityLevel:int`,
  customEvents: `${SAMPLED}, name:string`,
  customMetrics: `${CLASSIC}, name:string, value:real, valueCount:int, valueSum:real, valueMin:real, valueMax:real`,
  AppRequests: `${WORKSPACE}, Id:string, Name:string, Url:string, Success:bool, ResultCode:string, DurationMs:real`,
  AppDependencies: `${WORKSPACE}, Id:string, Name:string, DependencyType:string, Target:string, Data:string, Success:bool, ResultCode:string, DurationMs:real`,
  AppTraces: `${WORKSPACE}, Message:string, SeverityLevel:int`,
  AppEvents: `${WORKSPACE}, Name:string`,
};

const listOf = (items: any) => Array.from({ length: items.Count }, (_, index) => items.getItem(index));

/** Type-checks a query; nothing here can run one. `moreTables` are column lists by table name, as above. */
export function checkKusto(query: string, moreTables: Record<string, string> = {}) {
  const tables = Object.entries({ ...TABLES, ...moreTables }).map(([name, columns]) =>
    Symbols.TableSymbol.From(`(${columns})`).WithName(name),
  );
  const code = KustoCode.ParseAndAnalyze(
    query,
    GlobalState.Default.WithDatabase(new Symbols.DatabaseSymbol.ctor('db', tables)),
  );
  return {
    errors: listOf(code.GetDiagnostics()).map(
      ({ Message, Start }) => `${Message} (at "${query.slice(Start, Start + 30)}")`,
    ),
    columns: code.ResultType?.Columns ? listOf(code.ResultType.Columns).map(({ Name }): string => Name) : [],
  };
}

/** The keys that a query reads from a row's properties, which the type checker cannot see into. */
export function propertiesRead(query: string): string[] {
  const reads = query.matchAll(/\b(?:customDimensions|Properties)(?:\.?\[\s*["']([^"']+)["']\s*\]|\.(\w+))/g);
  return [...new Set(reads.map(([, quoted, dotted]) => quoted ?? dotted))];
}
