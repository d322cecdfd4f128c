//! Tests: campaign.
