package schema

#Parameters: {}
