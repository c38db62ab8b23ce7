"""Refuses what a cluster's autoscaler (`autoscaling.py`) or OpenShift (`openshift.py`) would refuse."""
