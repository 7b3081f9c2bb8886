# A job for the Kubeflow mpi-operator: kubectl apply -f kubernetes.yaml
# The image needs Rankwire and the program at these paths, and ssh and sshd set up as the operator requires.
apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata:
  name: ring
spec:
  # The operator then writes a host file and sets variables in Open MPI's dialect, which mpirun reads.
  mpiImplementation: OpenMPI
  slotsPerWorker: 4
  runPolicy:
    cleanPodPolicy: Running
  mpiReplicaSpecs:
    Launcher:
      replicas: 1
      template:
        spec:
          containers:
            - name: launcher
              image: my-image
              command: [/opt/rankwire/bin/mpirun, /opt/app/ring]
    Worker:
      replicas: 2
      template:
        spec:
          containers:
            - name: worker
              image: my-image
              resources:
                limits:
                  cpu: 4
