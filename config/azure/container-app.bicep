// An app with Turnmark beside it in Azure Container Apps, signing in by managed identity. See docs/deployment.md.

param name string
param location string = resourceGroup().location

@description('The resource id of a Container Apps environment.')
param environmentId string

@description('A container registry in this resource group that holds both images.')
param registryName string
param appImage string
param appPort int = 8080
param turnmarkImage string

@description('An Application Insights resource in this resource group.')
param appInsightsName string

@description('An Azure OpenAI resource in this resource group, whose subdomain is its name.')
param openAiName string
param judgeDeployment string = 'gpt-5.4-mini'

@description('A PostgreSQL flexible server in this resource group, with Entra sign-in and a role named as this app.')
param postgresName string
param databaseName string = 'turnmark'

var roles = {
  acrPull: '7f951dda-4ed3-4680-a7ca-43fe172d538d'
  monitoringMetricsPublisher: '3913510d-42f4-4e42-8a64-420c390055eb'
  openAiUser: '5e0bd9bd-7b93-4f28-af87-19fc36ad61bd'
}

resource registry 'Microsoft.ContainerRegistry/registries@2023-07-01' existing = {
  name: registryName
}

resource appInsights 'Microsoft.Insights/components@2020-02-02' existing = {
  name: appInsightsName
}

resource openAi 'Microsoft.CognitiveServices/accounts@2023-05-01' existing = {
  name: openAiName
}

resource postgres 'Microsoft.DBforPostgreSQL/flexibleServers@2022-12-01' existing = {
  name: postgresName
}

resource identity 'Microsoft.ManagedIdentity/userAssignedIdentities@2023-01-31' = {
  name: name
  location: location
}

resource pulls 'Microsoft.Authorization/roleAssignments@2022-04-01' = {
  scope: registry
  name: guid(registry.id, identity.id, roles.acrPull)
  properties: {
    roleDefinitionId: subscriptionResourceId('Microsoft.Authorization/roleDefinitions', roles.acrPull)
    principalId: identity.properties.principalId
    principalType: 'ServicePrincipal'
  }
}

resource publishes 'Microsoft.Authorization/roleAssignments@2022-04-01' = {
  scope: appInsights
  name: guid(appInsights.id, identity.id, roles.monitoringMetricsPublisher)
  properties: {
    roleDefinitionId: subscriptionResourceId('Microsoft.Authorization/roleDefinitions', roles.monitoringMetricsPublisher)
    principalId: identity.properties.principalId
    principalType: 'ServicePrincipal'
  }
}

resource judges 'Microsoft.Authorization/roleAssignments@2022-04-01' = {
  scope: openAi
  name: guid(openAi.id, identity.id, roles.openAiUser)
  properties: {
    roleDefinitionId: subscriptionResourceId('Microsoft.Authorization/roleDefinitions', roles.openAiUser)
    principalId: identity.properties.principalId
    principalType: 'ServicePrincipal'
  }
}

resource app 'Microsoft.App/containerApps@2024-03-01' = {
  name: name
  location: location
  identity: {
    type: 'UserAssigned'
    userAssignedIdentities: { '${identity.id}': {} }
  }
  properties: {
    environmentId: environmentId
    configuration: {
      ingress: { external: false, targetPort: appPort }
      registries: [{ server: registry.properties.loginServer, identity: identity.id }]
      secrets: [
        // It holds no secret, but a secret is how Container Apps mounts a file.
        #disable-next-line use-secure-value-for-secure-inputs
        { name: 'turnmark-config', value: loadTextContent('container-app-turnmark.yaml') }
      ]
    }
    template: {
      terminationGracePeriodSeconds: 30
      // A replica's backlog goes with it, so one always stays.
      scale: { minReplicas: 1, maxReplicas: 3 }
      containers: [
        {
          name: 'app'
          image: appImage
          resources: { cpu: json('0.5'), memory: '1Gi' }
          env: [
            { name: 'OTEL_EXPORTER_OTLP_ENDPOINT', value: 'http://127.0.0.1:4318' }
            { name: 'OTEL_EXPORTER_OTLP_PROTOCOL', value: 'http/protobuf' }
          ]
        }
        {
          name: 'turnmark'
          image: turnmarkImage
          resources: { cpu: json('0.5'), memory: '1Gi' }
          env: [
            { name: 'AZURE_CLIENT_ID', value: identity.properties.clientId }
            { name: 'APPLICATIONINSIGHTS_CONNECTION_STRING', value: appInsights.properties.ConnectionString }
            { name: 'DATABASE_URL', value: 'postgres://${name}@${postgres.properties.fullyQualifiedDomainName}/${databaseName}' }
            { name: 'TURNMARK_JUDGE_BASE_URL', value: 'https://${openAiName}.openai.azure.com/openai/v1/' }
            { name: 'TURNMARK_JUDGE_MODEL', value: judgeDeployment }
          ]
          probes: [
            { type: 'Startup', httpGet: { path: '/readyz', port: 13133 }, periodSeconds: 5, failureThreshold: 10 }
            // No readiness probe: a full disk here must not take the app out of its ingress.
            { type: 'Liveness', httpGet: { path: '/healthz', port: 13133 }, timeoutSeconds: 5, failureThreshold: 6 }
          ]
          volumeMounts: [
            { volumeName: 'turnmark-config', mountPath: '/etc/turnmark' }
            { volumeName: 'turnmark-data', mountPath: '/data' }
          ]
        }
      ]
      volumes: [
        {
          name: 'turnmark-config'
          storageType: 'Secret'
          secrets: [{ secretRef: 'turnmark-config', path: 'turnmark.yaml' }]
        }
        // Not Azure Files: SQLite's write-ahead log needs a local disk, and each replica needs a folder of its own.
        { name: 'turnmark-data', storageType: 'EmptyDir' }
      ]
    }
  }
  dependsOn: [pulls, publishes, judges]
}
