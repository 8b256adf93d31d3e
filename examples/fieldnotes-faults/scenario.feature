Feature: Keeping notes

  Background:
    Given I am on "/login"
    When I fill in "Username" with "ada"
    And I fill in "Password" with "grey-heron"
    And I press the "Sign in" button

  Scenario: Write a note
    When I click "New note"
    And I fill in "Title" with "Kingfisher"
    And I press "Save"
    Then I should see the heading "Kingfisher"

  Scenario: Rename a note
    When I click "First swifts"
    And I click "Edit"
    And I fill in "Title" with "Swifts are back"
    And I press "Save"
    Then I should see the heading "Swifts are back"
