# Dask has no login and runs any code that it is sent, with the workers' storage credentials.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: dask
  namespace: fraudsieve
spec:
  podSelector:
    matchLabels: { dask.org/cluster-name: dask }
  policyTypes: [Ingress]
  ingress:
    # The scheduler and the workers talk to each other on ports of their own choice.
    - from:
        - podSelector:
            matchLabels: { dask.org/cluster-name: dask }
    - from:
        - podSelector:
            matchLabels: { app.kubernetes.io/name: fraudsieve }
      ports: [{ port: 8786 }]
    # The operator asks the scheduler which workers to retire.
    - from:
        - namespaceSelector:
            matchLabels: { kubernetes.io/metadata.name: dask-operator }
          podSelector:
            matchLabels: { app.kubernetes.io/name: dask-kubernetes-operator }
      ports: [{ port: 8786 }, { port: 8787 }]
