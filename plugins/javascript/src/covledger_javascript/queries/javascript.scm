(class_heritage (_) @inherits)
(field_definition property: (_) @name value: (arrow_function body: (_) @body)) @definition.method
(field_definition property: (_) @name value: (_)? @value) @definition.field
(formal_parameters (identifier) @bind @parameter)
(formal_parameters (assignment_pattern left: (identifier) @bind @parameter right: (_) @otherwise))
(variable_declarator name: (identifier) @bind value: (_)? @value)
