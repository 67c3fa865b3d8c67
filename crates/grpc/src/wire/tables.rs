//! The number of every field of every message, as in `proto/a2a/v1/a2a.proto`.

use a2akit_core::json_support::check_length;
use a2akit_core::*;

use super::{Fault, Members, Writer};
use crate::{messages, oneofs};

messages! {
    SendMessageConfiguration {
        1 accepted_output_modes => check_length, 2 task_push_notification_config,
        3 history_length, 4 return_immediately,
    }
    Task { 1 id, 2 context_id, 3 status, 4 artifacts, 5 history, 6 metadata }
    TaskStatus { 1 state, 2 message, 3 timestamp }
    Message {
        1 message_id, 2 context_id, 3 task_id, 4 role, 5 parts => check_length, 6 metadata,
        7 extensions => check_length, 8 reference_task_ids => check_length,
    }
    Artifact { 1 artifact_id, 2 name, 3 description, 4 parts, 5 metadata, 6 extensions }
    TaskStatusUpdateEvent { 1 task_id, 2 context_id, 3 status, 4 metadata }
    TaskArtifactUpdateEvent {
        1 task_id, 2 context_id, 3 artifact, 4 append, 5 last_chunk, 6 metadata,
    }
    AuthenticationInfo { 1 scheme, 2 credentials }
    AgentInterface { 1 url, 2 protocol_binding, 3 tenant, 4 protocol_version }
    AgentCard {
        1 name, 2 description, 3 supported_interfaces, 4 provider, 5 version, 6 documentation_url,
        7 capabilities, 8 security_schemes, 9 security_requirements, 10 default_input_modes,
        11 default_output_modes, 12 skills, 13 signatures, 14 icon_url,
    }
    AgentProvider { 1 url, 2 organization }
    AgentCapabilities { 1 streaming, 2 push_notifications, 3 extensions, 4 extended_agent_card }
    AgentExtension { 1 uri, 2 description, 3 required, 4 params }
    AgentSkill {
        1 id, 2 name, 3 description, 4 tags, 5 examples, 6 input_modes, 7 output_modes,
        8 security_requirements,
    }
    AgentCardSignature { 1 protected, 2 signature, 3 header }
    TaskPushNotificationConfig { 1 tenant, 2 id, 3 task_id, 4 url, 5 token, 6 authentication }
    StringList { 1 list }
    SecurityRequirement { 1 schemes }
    ApiKeySecurityScheme { 1 description, 2 location, 3 name }
    HttpAuthSecurityScheme { 1 description, 2 scheme, 3 bearer_format }
    OAuth2SecurityScheme { 1 description, 2 flows, 3 oauth2_metadata_url }
    OpenIdConnectSecurityScheme { 1 description, 2 open_id_connect_url }
    MutualTlsSecurityScheme { 1 description }
    AuthorizationCodeOAuthFlow {
        1 authorization_url, 2 token_url, 3 refresh_url, 4 scopes, 5 pkce_required,
    }
    ClientCredentialsOAuthFlow { 1 token_url, 2 refresh_url, 3 scopes }
    ImplicitOAuthFlow { 1 authorization_url, 2 refresh_url, 3 scopes }
    PasswordOAuthFlow { 1 token_url, 2 refresh_url, 3 scopes }
    DeviceCodeOAuthFlow { 1 device_authorization_url, 2 token_url, 3 refresh_url, 4 scopes }
    SendMessageRequest { 1 tenant, 2 message, 3 configuration, 4 metadata }
    GetTaskRequest { 1 tenant, 2 id, 3 history_length }
    ListTasksRequest {
        1 tenant, 2 context_id, 3 status, 4 page_size, 5 page_token, 6 history_length,
        7 status_timestamp_after, 8 include_artifacts,
    }
    ListTasksResponse { 1 tasks, 2 next_page_token, 3 page_size, 4 total_size }
    CancelTaskRequest { 1 tenant, 2 id, 3 metadata }
    GetTaskPushNotificationConfigRequest { 1 tenant, 2 task_id, 3 id }
    DeleteTaskPushNotificationConfigRequest { 1 tenant, 2 task_id, 3 id }
    SubscribeToTaskRequest { 1 tenant, 2 id }
    ListTaskPushNotificationConfigsRequest { 1 task_id, 2 page_size, 3 page_token, 4 tenant }
    GetExtendedAgentCardRequest { 1 tenant }
    ListTaskPushNotificationConfigsResponse { 1 configs, 2 next_page_token }
    TaskPage { 1 tasks => check_length, 2 next_page_token, 3 page_size, 4 total_size }
}

oneofs! {
    SendMessageResponse { 1 task => Task, 2 message => Message };
    StreamResponse {
        1 task => Task,
        2 message => Message,
        3 status_update => StatusUpdate,
        4 artifact_update => ArtifactUpdate,
    };
    SecurityScheme {
        1 api_key_security_scheme => ApiKey,
        2 http_auth_security_scheme => Http,
        3 oauth2_security_scheme => OAuth2,
        4 open_id_connect_security_scheme => OpenIdConnect,
        5 mtls_security_scheme => MutualTls,
    } else Unknown;
    OAuthFlows {
        1 authorization_code => AuthorizationCode,
        2 client_credentials => ClientCredentials,
        3 implicit => Implicit,
        4 password => Password,
        5 device_code => DeviceCode,
    } else Unknown;
}

impl super::Message for Event {
    fn write_members(&self, out: &mut Writer) {
        StreamResponse::write_members(self, out);
    }

    fn read_members(members: Members<'_>) -> Result<Self, Fault> {
        StreamResponse::read_members(members).map(Self::from)
    }
}
