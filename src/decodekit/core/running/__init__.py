"""From a spec to saved results: planning jobs, executing them and gathering their outputs."""
