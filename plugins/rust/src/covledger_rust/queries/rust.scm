[(line_comment) (block_comment)] @comment
(function_item name: (_) @name) @definition.function
(function_signature_item name: (_) @name) @definition.function
((attribute_item (attribute [(identifier) @_test (scoped_identifier name: (_) @_test)])) . (attribute_item)* .
  (function_item name: (_) @name) @definition.test (#eq? @_test "test"))
(macro_definition name: (_) @name) @definition.function
(struct_item name: (_) @name) @definition.struct
(enum_item name: (_) @name) @definition.enum
(union_item name: (_) @name) @definition.union
(trait_item name: (_) @name) @definition.interface
(type_item name: (_) @name) @definition.type
(mod_item name: (_) @name body: (_)) @definition.module
(field_declaration name: (_) @name type: (_) @type) @definition.field
(impl_item type: (_) @owner) @scope
(impl_item trait: (_) @implements)
(trait_item bounds: (trait_bounds [(type_identifier) (scoped_type_identifier) (generic_type)] @inherits))
[(closure_expression) (match_arm) (for_expression)] @scope
(function_item return_type: (_) @returns)
(function_signature_item return_type: (_) @returns)

(parameter pattern: (identifier) @bind type: (_) @type)
(closure_parameters (identifier) @bind)
(let_declaration pattern: (identifier) @bind type: (_)? @type value: (_)? @value)
(for_expression pattern: (identifier) @bind value: (_) @each)
(tuple_pattern (identifier) @bind)
(tuple_struct_pattern type: (_) (identifier) @bind)
(type_parameter name: (_) @bind bounds: (trait_bounds . (_) @type)?)

(use_declaration argument: (_) @use)
(mod_item name: (_) @module @child !body)
(source_file (_ (visibility_modifier) name: (_) @export))

(call_expression function: (_) @callee)
(macro_invocation macro: (_) @callee)
(struct_expression name: (_) @type)
; A macro's arguments are only tokens.
(token_tree (identifier) @name @reference.call . (token_tree . "("))
