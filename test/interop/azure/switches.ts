/** Switches off whatever a distro would send elsewhere: statsbeat, SDK statistics, remote settings and the search for a cloud VM. */
export const NOT_CALLING_HOME = {
  APPLICATIONINSIGHTS_STATSBEAT_DISABLED_ALL: 'true',
  APPLICATION_INSIGHTS_NO_STATSBEAT: 'true',
  APPLICATIONINSIGHTS_SDKSTATS_DISABLED: 'true',
  APPLICATIONINSIGHTS_CONTROLPLANE_DISABLED: 'true',
  OTEL_EXPERIMENTAL_RESOURCE_DETECTORS: 'otel',
  OTEL_NODE_RESOURCE_DETECTORS: 'env',
  APPLICATIONINSIGHTS_CONFIGURATION_CONTENT: JSON.stringify({
    internal: { statsbeat: { disabledAll: true } },
    preview: { statsbeat: { disabled: true }, profiler: { enabled: false } },
    selfDiagnostics: { destination: 'console', level: 'WARN' },
  }),
};
