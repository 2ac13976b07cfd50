//! The rows of the directory's tables, as sea-orm sees them. The migration says what the columns mean.

use sea_orm::EntityTrait;

/// A table whose every row belongs to one tenant.
pub trait Scoped: EntityTrait {
    const TENANT: Self::Column;
}

/// Declares an entity: its module, its table, the column that scopes it, and its fields.
macro_rules! entity {
    ($module:ident = $table:literal $(by $tenant:ident)? { $($fields:tt)* }) => {
        pub mod $module {
            use sea_orm::{
                ActiveModelBehavior, DeriveEntityModel, DerivePrimaryKey, DeriveRelation, EntityTrait, EnumIter,
                PrimaryKeyTrait,
            };

            #[derive(Clone, Debug, DeriveEntityModel)]
            #[sea_orm(table_name = $table)]
            pub struct Model { $($fields)* }

            #[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
            pub enum Relation {}

            impl ActiveModelBehavior for ActiveModel {}

            $(impl super::Scoped for Entity {
                const TENANT: Column = Column::$tenant;
            })?
        }
    };
}

entity!(installation = "installation" {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: i32,
    pub revision: i64,
    pub master_key_ids: Option<Vec<u8>>,
    pub admin_token_digest: Option<Vec<u8>>,
});

entity!(tenant = "tenant" by Id {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: uuid::Uuid,
    pub name: String,
    pub host: String,
    pub public_url: String,
    pub allow_networks: String,
    pub settings: String,
    pub revision: i64,
    pub created_at: i64,
    pub updated_at: i64,
});

entity!(deleted_tenant = "deleted_tenant" {
    #[sea_orm(primary_key, auto_increment = false)]
    pub revision: i64,
    pub tenant_id: uuid::Uuid,
});

entity!(retired_host = "retired_host" {
    #[sea_orm(primary_key, auto_increment = false)]
    pub host: String,
    pub revision: i64,
});

entity!(signing_key = "signing_key" by TenantId {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: uuid::Uuid,
    pub tenant_id: uuid::Uuid,
    pub sealed_seed: Vec<u8>,
    pub created_at: i64,
});

entity!(person = "person" by TenantId {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: uuid::Uuid,
    pub tenant_id: uuid::Uuid,
    pub email: String,
    pub role: String,
    pub disabled: bool,
    pub operator: bool,
    pub assigned_groups: Option<String>,
    pub provider_groups: Option<String>,
    pub issuer: Option<String>,
    pub subject: Option<String>,
    pub created_at: i64,
});

entity!(agent = "agent" by TenantId {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: uuid::Uuid,
    pub tenant_id: uuid::Uuid,
    pub name: String,
    pub kind: String,
    pub owner: String,
    pub exposed: bool,
    pub public_card: bool,
    pub listed: bool,
    pub allow_list: String,
    pub deduplicate: bool,
    pub answers: Option<String>,
    pub description: Option<String>,
    pub template: Option<String>,
    pub profile: String,
    pub remote: Option<String>,
    pub sealed_auth: Option<Vec<u8>>,
    pub controls: Option<String>,
    pub revision: i64,
    pub created_at: i64,
    pub updated_at: i64,
});

entity!(retired_name = "retired_name" by TenantId {
    #[sea_orm(primary_key, auto_increment = false)]
    pub tenant_id: uuid::Uuid,
    #[sea_orm(primary_key, auto_increment = false)]
    pub name: String,
    pub revision: i64,
});

entity!(mention = "mention" by TenantId {
    #[sea_orm(primary_key, auto_increment = false)]
    pub agent_id: uuid::Uuid,
    #[sea_orm(primary_key, auto_increment = false)]
    pub subject: String,
    pub tenant_id: uuid::Uuid,
});

entity!(embedding = "embedding" by TenantId {
    #[sea_orm(primary_key, auto_increment = false)]
    pub agent_id: uuid::Uuid,
    pub tenant_id: uuid::Uuid,
    pub digest: Vec<u8>,
    pub vector: Vec<u8>,
});

entity!(api_key = "api_key" by TenantId {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: uuid::Uuid,
    pub tenant_id: uuid::Uuid,
    pub digest: Vec<u8>,
    pub person: Option<String>,
    pub agent: Option<String>,
    pub scope: String,
    pub label: Option<String>,
    pub created_by: Option<String>,
    pub created_at: i64,
    pub expires_at: Option<i64>,
    pub last_used_at: Option<i64>,
});

entity!(revoked_key = "revoked_key" by TenantId {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: uuid::Uuid,
    pub tenant_id: uuid::Uuid,
    pub digest: Vec<u8>,
    pub holder: String,
    pub at: i64,
});

entity!(endpoint = "endpoint" by TenantId {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: uuid::Uuid,
    pub tenant_id: uuid::Uuid,
    pub name: String,
    pub remote: String,
    pub sealed_auth: Vec<u8>,
    pub agents: Option<String>,
    pub controls: Option<String>,
    pub created_at: i64,
    pub updated_at: i64,
});

entity!(content_check = "content_check" by TenantId {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: uuid::Uuid,
    pub tenant_id: uuid::Uuid,
    pub name: String,
    pub remote: String,
    pub sealed_auth: Vec<u8>,
    pub stages: String,
    pub timeout_seconds: i64,
    pub created_at: i64,
    pub updated_at: i64,
});

entity!(contact = "contact" by TenantId {
    #[sea_orm(primary_key, auto_increment = false)]
    pub tenant_id: uuid::Uuid,
    #[sea_orm(primary_key, auto_increment = false)]
    pub target_id: uuid::Uuid,
    pub last_contact_at: Option<i64>,
    pub last_error: Option<String>,
    pub last_error_at: Option<i64>,
    pub last_call_failed: bool,
});

entity!(audit_entry = "audit_entry" by TenantId {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: uuid::Uuid,
    pub tenant_id: uuid::Uuid,
    pub at: i64,
    pub actor: Option<String>,
    pub key_id: Option<uuid::Uuid>,
    pub address: Option<String>,
    pub action: String,
    pub target: String,
    pub agent_id: Option<uuid::Uuid>,
    pub agent_name: Option<String>,
    pub value_before: Option<String>,
    pub value_after: Option<String>,
});

entity!(refusal = "refusal" by TenantId {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: uuid::Uuid,
    pub tenant_id: uuid::Uuid,
    pub at: i64,
    pub request_id: uuid::Uuid,
    pub identity: Option<String>,
    pub is_known: bool,
    pub agent: Option<String>,
    pub cause: String,
});

entity!(replay_id = "replay_id" {
    #[sea_orm(primary_key, auto_increment = false)]
    pub tenant_id: uuid::Uuid,
    #[sea_orm(primary_key, auto_increment = false)]
    pub digest: Vec<u8>,
    pub expires_at: i64,
});

entity!(password = "password" by TenantId {
    #[sea_orm(primary_key, auto_increment = false)]
    pub person_id: uuid::Uuid,
    pub tenant_id: uuid::Uuid,
    pub hash: String,
});

entity!(invitation = "invitation" by TenantId {
    #[sea_orm(primary_key, auto_increment = false)]
    pub person_id: uuid::Uuid,
    pub tenant_id: uuid::Uuid,
    pub digest: Vec<u8>,
    pub expires_at: i64,
});

entity!(sign_in = "sign_in" by TenantId {
    #[sea_orm(primary_key, auto_increment = false)]
    pub digest: Vec<u8>,
    pub tenant_id: uuid::Uuid,
    pub person_id: uuid::Uuid,
    pub created_at: i64,
    pub used_at: i64,
});
