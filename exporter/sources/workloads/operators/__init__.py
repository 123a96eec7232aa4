"""Custom resources that hold no pod template: their operators make the pods from parts."""
