// Analysts read the European rows of shop.people, with `ssn` masked and without `salary`.
// Clerks may also add rows, and administrators may do anything.
permit (principal, action, resource) when { principal.is_admin };

permit (principal in Role::"analysts", action in Action::"show", resource)
when { [Catalog::"iceberg", Schema::"iceberg.shop", Table::"iceberg.shop.people"].contains(resource) };

permit (principal in Role::"analysts", action in Action::"select", resource == Table::"iceberg.shop.people");

forbid (principal in Role::"analysts", action, resource == Column::"iceberg.shop.people.salary");

permit (principal in Role::"clerks", action in Action::"insert", resource == Table::"iceberg.shop.people");

@id("own_regions")
@filter("region IN (SELECT region FROM regions)")
permit (principal in Role::"analysts", action == Action::"filter", resource == Table::"iceberg.shop.people");

@filter("id > 0")
permit (principal in Role::"analysts", action == Action::"filter", resource == Table::"iceberg.shop.people");

@mask("'***' || substr(ssn, -2)")
permit (principal in Role::"analysts", action == Action::"mask", resource == Column::"iceberg.shop.people.ssn");
